package remote

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"gpubot/internal/text"
)

// agentPatience keeps a hung agent from blocking the key files.
const agentPatience = 5 * time.Second

// identity is an IdentityFile. With only a public half, it picks a key of the agent.
type identity struct {
	signer    ssh.Signer
	public    ssh.PublicKey
	encrypted bool
	// problem says why a file that exists gave no signer.
	problem string
}

func readIdentity(path string) identity {
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return identity{public: readPublicKey(path + ".pub")}
	}
	if err != nil {
		return identity{public: readPublicKey(path + ".pub"), problem: "the key " + path + " can't be read"}
	}
	signer, err := ssh.ParsePrivateKey(data)
	if err == nil {
		return identity{signer: signer, public: signer.PublicKey()}
	}
	id := identity{public: readPublicKey(path), problem: path + " is not a private key that gpubot can use"}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		id = identity{public: locked.PublicKey, encrypted: true, problem: "the key " + path + " has a passphrase"}
	}
	if id.public == nil {
		id.public = readPublicKey(path + ".pub")
	}
	return id
}

func readPublicKey(path string) ssh.PublicKey {
	data, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

// keyring holds the keys for one login, in the order they are offered.
type keyring struct {
	signers []ssh.Signer
	// problems are about key files that can't be offered; locked is one of
	// those that has a passphrase.
	problems []string
	locked   string
	close    func()
}

// keyring gathers certificates, the identity files, and then the agent's other
// keys. Named keys go first because sshd allows only six tries.
func (p *Pool) keyring(ctx context.Context, t *target) *keyring {
	k := &keyring{}
	var inAgent, plain []ssh.Signer
	inAgent, k.close = agentSigners(ctx, t.Agent)
	certificates := slices.Clone(t.Certificates)
	for _, path := range t.Identities {
		id, _ := p.identities.get(func() (identity, error) { return readIdentity(path), nil }, path, path+".pub")
		certificates = append(certificates, path+"-cert.pub")
		held := slices.DeleteFunc(slices.Clone(inAgent), func(s ssh.Signer) bool {
			return id.public == nil || !sameKey(bareKey(s.PublicKey()), bareKey(id.public))
		})
		if id.signer != nil {
			plain = append(plain, id.signer)
		} else if len(held) == 0 && id.problem != "" {
			k.problems = append(k.problems, id.problem)
			if id.encrypted {
				k.locked = path
			}
		}
		plain = append(plain, held...)
	}
	if !t.IdentitiesOnly {
		plain = append(plain, inAgent...)
	}
	for _, path := range certificates { // These expire, so they are read each time.
		if certificate, ok := readPublicKey(path).(*ssh.Certificate); ok {
			for _, signer := range slices.Concat(plain, inAgent) {
				if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
					k.add(certified)
				}
			}
		}
	}
	for _, signer := range plain {
		k.add(signer)
	}
	return k
}

func (k *keyring) add(signer ssh.Signer) {
	if !slices.ContainsFunc(k.signers, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), signer.PublicKey()) }) {
		k.signers = append(k.signers, signer)
	}
}

// bareKey returns the key inside a certificate, and any other key as it is.
func bareKey(key ssh.PublicKey) ssh.PublicKey {
	parsed, _ := ssh.ParsePublicKey(key.Marshal()) // An agent's keys are opaque.
	if certificate, ok := parsed.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

// agentSigners returns the agent's keys, which work until hangUp or the end of
// ctx. Like ssh, it does without an agent that doesn't answer.
func agentSigners(ctx context.Context, socket string) (signers []ssh.Signer, hangUp func()) {
	var dialer net.Dialer
	c, err := dialer.DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, func() {}
	}
	stop := context.AfterFunc(ctx, func() { c.Close() })
	defer time.AfterFunc(agentPatience, func() { c.Close() }).Stop()
	signers, _ = agent.NewClient(c).Signers()
	return signers, func() { stop(); c.Close() }
}

// missing explains an empty keyring.
func (k *keyring) missing(err error) *Error {
	e := &Error{
		Cause: "there is no SSH key to log in with",
		Fix:   "Set ssh.key, load a key with `ssh-add`, or make one with `ssh-keygen -t ed25519`.",
		Err:   err,
	}
	k.annotate(e)
	return e
}

// annotate adds to a refusal the keys that could not be offered.
func (k *keyring) annotate(e *Error) {
	if len(k.problems) > 0 {
		e.Cause += " (" + strings.Join(k.problems, "; ") + ")"
	}
	if k.locked != "" {
		e.Fix = "Unlock the key with `ssh-add " + text.ShellQuote(k.locked) + "`, or set ssh.key to one without a passphrase."
	}
}

// PublicKeys returns the keys that would be offered to an address, first choice
// first, each like "ssh-ed25519 AAAA…" for authorized_keys. Having none is an
// *Error. It connects to no host.
func (p *Pool) PublicKeys(ctx context.Context, address string) ([]string, error) {
	hops, err := runner{pool: p, address: address}.route(ctx)
	if err != nil {
		return nil, err
	}
	keys := p.keyring(ctx, hops.last())
	defer keys.close()
	var lines []string
	for _, signer := range keys.signers {
		line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(bareKey(signer.PublicKey()))))
		lines = text.AppendNew(lines, line)
	}
	if len(lines) == 0 {
		return nil, keys.missing(nil)
	}
	return lines, nil
}

// NewKey makes an Ed25519 key, and the content of its private file.
func NewKey(comment string) (key ssh.Signer, file []byte, err error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, comment)
	if err != nil {
		return nil, nil, err
	}
	key, err = ssh.NewSignerFromKey(private)
	return key, pem.EncodeToMemory(block), err
}
