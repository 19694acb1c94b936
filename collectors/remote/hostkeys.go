package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"gpubot/internal/text"
)

var aliasSyntax = text.NewPattern(`^[A-Za-z0-9_/][A-Za-z0-9_./+-]*$`)

// HostKey is a key that no known_hosts file vouches for yet.
type HostKey struct {
	// Host is the host or jump host that showed it, as the user names it.
	Host string
	// Type is like "ssh-ed25519". Fingerprint is like "SHA256:…", as
	// `ssh-keygen -l` prints it.
	Type, Fingerprint string
	// File is where Trust adds it.
	File string

	key    ssh.PublicKey
	target *target
}

// hostKeyError is a refused host key. With nothing else set, the key is unknown.
type hostKeyError struct {
	shown *HostKey
	// differsFrom is the entry that the key contradicts.
	differsFrom *xknownhosts.KnownKey
	revoked     bool
	certificate error
}

func (e *hostKeyError) Error() string { return "host key " + e.shown.Fingerprint + " refused" }

func (e *hostKeyError) unknown() bool { return e.differsFrom == nil && !e.revoked }

// UnknownKey returns the first unknown host key on the way to an address, or nil
// if there is none. It logs in to jump hosts but not to the host. Show the key to
// a person, call Trust if they confirm it, and ask again: there may be one for
// each jump host. A changed key is an error, like any other failure.
func (p *Pool) UnknownKey(ctx context.Context, address string) (*HostKey, error) {
	ctx, done := p.within(ctx)
	defer done()
	r := runner{pool: p, address: address}
	if local, err := r.isLocal(ctx); local || err != nil {
		return nil, err
	}
	hops, err := r.route(ctx)
	if err != nil {
		return nil, err
	}
	_, err = p.dial(ctx, hops, func(step) {}, handshake{speak: p.onlyCheckKey})
	if refused, ok := errors.AsType[*hostKeyError](err); ok && refused.unknown() {
		return refused.shown, nil
	}
	return nil, err
}

// onlyCheckKey is a handshake that ends, with no connection, once the key passes.
func (p *Pool) onlyCheckKey(_ context.Context, wire net.Conn, t *target) (*conn, *failure) {
	config, err := p.checkingHostKey(t)
	if err != nil {
		return nil, &failure{err: err}
	}
	check, passed := config.HostKeyCallback, errors.New("passed")
	config.HostKeyCallback = func(name string, remote net.Addr, key ssh.PublicKey) error {
		if err := check(name, remote, key); err != nil {
			return err
		}
		return passed
	}
	if _, _, _, err := ssh.NewClientConn(wire, t.hostPort(), config); !errors.Is(err, passed) {
		return nil, &failure{err: err}
	}
	return nil, nil
}

// Trust adds a key from UnknownKey to known_hosts. It never replaces a key.
func (p *Pool) Trust(key *HostKey) error {
	if err := p.add(key); err != nil {
		return classify(failure{err: err, doing: loggingIn, target: key.target})
	}
	p.clearBackoff()
	return nil
}

func (p *Pool) add(shown *HostKey) error {
	p.trustMu.Lock()
	defer p.trustMu.Unlock()
	t := shown.target
	db, err := p.knownHostsOf(t)
	if err != nil {
		return err
	}
	refused := verify(db, t, shown.key)
	if refused == nil {
		return nil
	}
	if !refused.unknown() {
		return refused
	}
	name := t.keyName()
	if t.HashKnownHosts {
		name = xknownhosts.HashHostname(name)
	}
	if err := appendLine(shown.File, name+" "+string(ssh.MarshalAuthorizedKey(shown.key))); err != nil {
		return &Error{
			Cause: "its host key can't be saved: " + text.Line(err.Error(), maxQuoted),
			Fix:   "Make " + shown.File + " writable, or set ssh.known_hosts to a file that is.",
			Err:   err,
		}
	}
	return nil
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if old, _ := os.ReadFile(path); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}

// keyAddresses are the names to look up, as host:port. Like ssh, it falls back
// on an entry without the port.
func (t *target) keyAddresses() []string {
	if host, port, err := net.SplitHostPort(t.KeyAlias); err == nil { // an alias like [host]:2222
		return []string{net.JoinHostPort(host, port)}
	}
	if t.KeyAlias != "" {
		return []string{net.JoinHostPort(t.KeyAlias, "22")}
	}
	return slices.Compact([]string{t.hostPort(), net.JoinHostPort(t.Host, "22")})
}

// keyName is the host's name in known_hosts.
func (t *target) keyName() string { return xknownhosts.Normalize(t.keyAddresses()[0]) }

// keyFile is where the host's key is added.
func (t *target) keyFile() string {
	if len(t.KnownHosts) == 0 {
		return os.DevNull
	}
	return t.KnownHosts[0]
}

func (p *Pool) knownHostsOf(t *target) (*knownhosts.HostKeyDB, error) {
	files := slices.Concat(t.KnownHosts, t.GlobalKnownHosts)
	return p.knownHosts.get(func() (*knownhosts.HostKeyDB, error) {
		present := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return stamp(file) == "" })
		db, err := knownhosts.NewDB(present...)
		if err != nil {
			return nil, &Error{
				Cause: "known_hosts can't be read: " + text.Line(err.Error(), maxQuoted),
				Fix:   "Correct that file or its permissions.",
				Err:   err,
			}
		}
		return db, nil
	}, files...)
}

// checkingHostKey returns a client config that accepts only the host's own key.
func (p *Pool) checkingHostKey(t *target) (*ssh.ClientConfig, error) {
	db, err := p.knownHostsOf(t)
	if err != nil {
		return nil, err
	}
	var known []knownhosts.PublicKey
	for _, name := range t.keyAddresses() {
		known = db.HostKeys(name)
		if len(known) > 0 {
			break
		}
	}
	var accepted string // The callback runs again at each change of session keys.
	return &ssh.ClientConfig{
		User:              t.User,
		HostKeyAlgorithms: hostKeyAlgorithms(known),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if accepted != "" {
				if accepted != string(key.Marshal()) {
					return errors.New("the host key changed in mid-connection")
				}
				return nil
			}
			if refused := verify(db, t, key); refused != nil {
				if !refused.unknown() || !t.AcceptNew || refused.certificate != nil {
					return refused
				}
				if err := p.add(refused.shown); err != nil {
					return err
				}
			}
			accepted, db = string(key.Marshal()), nil // A kept connection mustn't hold an old copy of the file.
			return nil
		},
	}, nil
}

// hostKeyAlgorithms asks first for the types of key that known_hosts has, so that
// a host with several keys doesn't seem to have changed.
func hostKeyAlgorithms(known []knownhosts.PublicKey) []string {
	var listed, others []string
	for _, algorithm := range []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	} {
		keyType := algorithm
		if strings.HasPrefix(algorithm, "rsa-") {
			keyType = ssh.KeyAlgoRSA
		}
		if slices.ContainsFunc(known, func(k knownhosts.PublicKey) bool { return !k.Cert && k.Type() == keyType }) {
			listed = append(listed, algorithm)
		} else {
			others = append(others, algorithm)
		}
	}
	plain := slices.Concat(listed, others)
	var certificates []string
	if slices.ContainsFunc(known, func(k knownhosts.PublicKey) bool { return k.Cert }) {
		for _, algorithm := range plain {
			certificates = append(certificates, algorithm+"-cert-v01@openssh.com")
		}
	}
	return append(certificates, plain...)
}

// verify returns nil if known_hosts vouches for the key. As with ssh, a
// certificate that doesn't hold is judged as the plain key inside it.
func verify(db *knownhosts.HostKeyDB, t *target, key ssh.PublicKey) *hostKeyError {
	check := func(name string, key ssh.PublicKey) error {
		return db.HostKeyCallback()(name, &net.TCPAddr{IP: net.IPv4zero}, key)
	}
	refused := &hostKeyError{}
	if certificate, ok := key.(*ssh.Certificate); ok {
		for _, name := range t.keyAddresses() {
			refused.certificate = check(name, key)
			if refused.certificate == nil {
				return nil
			}
		}
		refused.revoked = errors.As(check(t.hostPort(), certificate.SignatureKey), new(*xknownhosts.RevokedError))
		key = certificate.Key
	}
	refused.shown = &HostKey{
		Host: t.Given.host, Type: key.Type(), Fingerprint: ssh.FingerprintSHA256(key), File: t.keyFile(), key: key, target: t,
	}
	for i, name := range t.keyAddresses() {
		err := check(name, key)
		var mismatch *xknownhosts.KeyError
		switch {
		case refused.revoked || errors.As(err, new(*xknownhosts.RevokedError)):
			refused.revoked = true
			return refused
		case err == nil:
			return nil
		case i == 0 && errors.As(err, &mismatch):
			// An authority's line says nothing about which plain key the host has.
			keys := db.HostKeys(name)
			for _, want := range mismatch.Want {
				if slices.ContainsFunc(keys, func(k knownhosts.PublicKey) bool { return !k.Cert && sameKey(k, want.Key) }) {
					refused.differsFrom = &want
					return refused
				}
			}
		}
	}
	return refused
}

func sameKey(a, b ssh.PublicKey) bool { return string(a.Marshal()) == string(b.Marshal()) }

func (e *hostKeyError) explain() *Error {
	t := e.shown.target
	switch {
	case e.revoked:
		return revokedKey(e)
	case e.differsFrom != nil:
		return changedKey(e, e.shown.Fingerprint, e.differsFrom.Filename, t.keyName())
	case e.certificate != nil:
		problem := unknownKey(e, e.shown.Fingerprint, t)
		problem.Cause = fmt.Sprintf("its host certificate is not valid (%s)", text.Line(strings.TrimPrefix(e.certificate.Error(), "ssh: "), maxQuoted))
		problem.Fix = "Ask its admin to renew the certificate. Or trust the key itself: " + problem.Fix
		return problem
	}
	return unknownKey(e, e.shown.Fingerprint, t)
}
