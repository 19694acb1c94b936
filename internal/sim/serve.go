package sim

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// server is what the hosts of one call of Serve share.
type server struct {
	config  *ssh.ServerConfig
	running sync.WaitGroup
	// addresses holds its hosts' addresses, the only places that they forward to.
	addresses sync.Map
}

// Serve gives each of the lab's present hosts a port on loopback. In dir it
// writes a new key, a known_hosts file, and an ssh config with an alias for each
// host, whose path it returns. stop closes every port and connection, and waits.
func (l *Lab) Serve(dir string) (config string, stop func(), err error) {
	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", nil, err
	}
	hostKey, _, hostErr := newKey()
	userKey, userPEM, userErr := newKey()
	if err := errors.Join(hostErr, userErr, os.MkdirAll(dir, 0o700)); err != nil {
		return "", nil, err
	}
	s := &server{config: &ssh.ServerConfig{
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if !bytes.Equal(key.Marshal(), userKey.PublicKey().Marshal()) {
				return nil, errors.New("unknown key")
			}
			return &ssh.Permissions{}, nil
		},
	}}
	s.config.AddHostKey(hostKey)

	var ports []*port
	stop = sync.OnceFunc(func() {
		for _, p := range ports {
			p.close()
		}
		s.running.Wait()
	})
	var aliases, known bytes.Buffer
	for _, h := range l.Hosts() {
		p, err := s.open(h)
		if err != nil {
			stop()
			return "", nil, fmt.Errorf("can't serve the simulated host %s: %w", h.Name(), err)
		}
		ports = append(ports, p)
		fmt.Fprintf(&aliases, "Host %s\n  HostName %s\n  Port %d\n", h.Name(), p.addr.IP, p.addr.Port)
		if h.spec.Via != "" {
			fmt.Fprintf(&aliases, "  ProxyJump %s\n", h.spec.Via)
		}
		s.addresses.Store(p.addr.String(), true)
		fmt.Fprintln(&known, knownhosts.Line([]string{p.addr.String()}, hostKey.PublicKey()))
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

func newKey() (ssh.Signer, []byte, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "simulated lab")
	if err != nil {
		return nil, nil, err
	}
	signer, err := ssh.NewSignerFromKey(private)
	return signer, pem.EncodeToMemory(block), err
}
