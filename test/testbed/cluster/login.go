package cluster

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

// listen hands each connection on a loopback port to an sshd inside the cluster,
// as inetd would. The function that it returns waits for them, once the cluster has ended.
func (c *Cluster) listen() (hangUp func()) {
	c.t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	c.must(err)
	hostKey, err := ssh.NewPublicKey(public)
	c.must(err)
	block, err := ssh.MarshalPrivateKey(private, "")
	c.must(err)
	c.must(os.WriteFile(filepath.Join(c.dir, "host_key"), pem.EncodeToMemory(block), 0o600))
	c.must(os.WriteFile(filepath.Join(c.dir, "authorized_keys"), []byte(sshd.PublicKey()+"\n"), 0o644))

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	c.must(err)
	c.Login = &sshd.Server{Port: listener.Addr().(*net.TCPAddr).Port, HostKey: hostKey}
	server := []string{testbed.Program(c.t, "sshd"), "-i", "-f", filepath.Join(c.dir, "etc", "sshd_config"), "-E", filepath.Join(c.dir, "log", "sshd.log")}
	var sessions sync.WaitGroup
	sessions.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, err := conn.File()
			conn.Close()
			if err != nil {
				continue
			}
			sessions.Go(func() {
				defer socket.Close()
				cmd := c.enter(context.Background(), server...)
				cmd.Stdin, cmd.Stdout = socket, socket
				_ = cmd.Run() // The client sees any failure.
			})
		}
	})
	return func() {
		listener.Close()
		sessions.Wait()
	}
}

// Client writes an ssh config in which alias is the login host.
func (c *Cluster) Client(alias string) sshd.Client {
	c.t.Helper()
	return sshd.WriteClient(c.t, map[string]*sshd.Server{alias: c.Login})
}

// Paste does what a user does with lines from the bot: the first, "ssh ALIAS"
// and perhaps a command, runs on their own machine, and the rest are typed into
// the terminal that it opens. It returns all that the terminal showed. The lines
// must end every shell that they start.
func (c *Cluster) Paste(user, alias string, lines ...string) string {
	c.t.Helper()
	testbed.Program(c.t, "ssh")
	client := c.Client(alias)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	const ownSSH = `config=$1 user=$2; ssh() { exec ssh -F "$config" -l "$user" -tt "$@"; }; `
	cmd := exec.CommandContext(ctx, "sh", "-c", ownSSH+lines[0], "sh", client.Config, user)
	cmd.Env = []string{path, "HOME=" + client.Home, "TERM=dumb"}
	cmd.Stdin = strings.NewReader(strings.Join(lines[1:], "\n") + "\n")
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("pasting %q as %s: %v\n%s", lines, user, err, out)
	}
	return string(out)
}
