package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"gpubot/collectors/remote"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Port is a host as its SSH server shows it.
type Port struct {
	Name     string
	Listener net.Listener
	// Probe answers one run of the probe. ctx ends when the client leaves.
	Probe func(ctx context.Context, out io.Writer, marker string) (status uint32)
	// Jump, if set, serves a request to connect to another host.
	Jump func(ssh.NewChannel)
}

// Serve gives each host a port on loopback, and serves them as the function Serve does.
func (l Lab) Serve(dir string) (config string, stop func(), err error) {
	var ports []Port
	for _, h := range l {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", nil, fmt.Errorf("can't serve the simulated host %s: %w", h.Name(), err)
		}
		ports = append(ports, Port{Name: h.Name(), Listener: listener, Probe: h.probe})
	}
	return Serve(dir, ports)
}

func (h *Host) probe(_ context.Context, out io.Writer, marker string) (status uint32) {
	_, _ = out.Write(h.Answer().Output(marker)) // It fails only if the client has left.
	return 0
}

// Serve answers SSH on the ports. In dir it writes a new key, a known_hosts file,
// and an ssh config with an alias for each host, whose path it returns. stop
// closes every port and connection, and waits.
func Serve(dir string, ports []Port) (config string, stop func(), err error) {
	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", nil, err
	}
	hostKey, _, hostErr := remote.NewKey("simulated lab")
	userKey, userPEM, userErr := remote.NewKey("simulated lab")
	if err := errors.Join(hostErr, userErr, os.MkdirAll(dir, 0o700)); err != nil {
		return "", nil, err
	}
	s := &server{}
	s.config.AddHostKey(hostKey)
	s.config.PublicKeyCallback = func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), userKey.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}

	ctx, cancel := context.WithCancel(context.Background())
	stop = func() {
		cancel()
		s.running.Wait()
	}
	var aliases, known bytes.Buffer
	for _, p := range ports {
		s.running.Go(func() { s.accept(ctx, p) })
		address := p.Listener.Addr().(*net.TCPAddr)
		fmt.Fprintf(&aliases, "Host %s\n  HostName %s\n  Port %d\n", p.Name, address.IP, address.Port)
		fmt.Fprintln(&known, knownhosts.Line([]string{address.String()}, hostKey.PublicKey()))
	}
	config = filepath.Join(dir, "ssh_config")
	keyFile, knownFile := filepath.Join(dir, "id_ed25519"), filepath.Join(dir, "known_hosts")
	fmt.Fprintf(&aliases, "Host *\n  User gpubot\n  IdentityFile \"%s\"\n  IdentitiesOnly yes\n  IdentityAgent none\n"+
		"  UserKnownHostsFile \"%s\"\n  StrictHostKeyChecking yes\n", keyFile, knownFile)
	if err := errors.Join(
		os.WriteFile(keyFile, userPEM, 0o600),
		os.WriteFile(knownFile, known.Bytes(), 0o600),
		os.WriteFile(config, aliases.Bytes(), 0o600),
	); err != nil {
		stop()
		return "", nil, err
	}
	return config, stop, nil
}
