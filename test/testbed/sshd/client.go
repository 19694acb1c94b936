package sshd

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

// Client names the files with which ssh, or gpubot, reaches some servers.
type Client struct {
	// Home holds the others in its .ssh, so it can serve as $HOME.
	Home string
	// Config is for `ssh -F`; it names Key and KnownHosts.
	Config, Key, KnownHosts string
}

// WriteClient writes a client's files, with a Host block for each alias. The
// extra lines go at the top of the config, where they win.
func WriteClient(t testing.TB, servers map[string]*Server, extra ...string) Client {
	t.Helper()
	home := t.TempDir()
	c := Client{
		Home:       home,
		Config:     filepath.Join(home, ".ssh", "config"),
		Key:        filepath.Join(home, ".ssh", "id_ed25519"),
		KnownHosts: filepath.Join(home, ".ssh", "known_hosts"),
	}
	config, known := strings.Join(extra, "\n")+"\n", ""
	for _, alias := range slices.Sorted(maps.Keys(servers)) {
		s := servers[alias]
		config += fmt.Sprintf("Host %s\n  HostName 127.0.0.1\n  Port %d\n  User %s\n", alias, s.Port, User)
		if line := fmt.Sprintf("[127.0.0.1]:%d %s", s.Port, ssh.MarshalAuthorizedKey(s.HostKey)); !strings.Contains(known, line) {
			known += line
		}
	}
	config += fmt.Sprintf("Host *\n  IdentityFile %q\n  UserKnownHostsFile %q\n  GlobalKnownHostsFile /dev/null\n",
		strings.ReplaceAll(c.Key, "%", "%%"), strings.ReplaceAll(c.KnownHosts, "%", "%%"))
	write(t, c.Config, config, 0o600)
	write(t, c.KnownHosts, known, 0o600)
	clientKey().write(t, c.Key)
	return c
}

// PublicKey returns the key that every server accepts, as in authorized_keys.
func PublicKey() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(clientKey().public)))
}

var clientKey = sync.OnceValue(newKey)

type keyPair struct {
	private ed25519.PrivateKey
	public  ssh.PublicKey
}

func newKey() keyPair {
	// Neither call can fail for Ed25519 with the system's randomness.
	public, private, _ := ed25519.GenerateKey(nil)
	key, _ := ssh.NewPublicKey(public)
	return keyPair{private, key}
}

func (k keyPair) write(t testing.TB, path string) {
	block, err := ssh.MarshalPrivateKey(k.private, "")
	must(t, err)
	write(t, path, string(pem.EncodeToMemory(block)), 0o600)
	write(t, path+".pub", string(ssh.MarshalAuthorizedKey(k.public)), 0o644)
}
