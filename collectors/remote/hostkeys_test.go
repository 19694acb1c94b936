package remote

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"gpubot/test/testbed/sshd"
)

func TestKnownHostsIsReadAsSSHReadsIt(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		authority, ecdsa, other := keygen(t, "ecdsa", ""), keygen(t, "ecdsa", ""), keygen(t, "ed25519", "")
		certified := keygen(t, "ed25519", "")
		command(t, "ssh-keygen", "-q", "-s", authority, "-h", "-I", "gpu", "-n", "127.0.0.1", certified+".pub")
		s := sshd.Start(t, sshd.Options{Config: []string{"HostKey " + certified, "HostKey " + ecdsa, "HostCertificate " + certified + "-cert.pub"}})
		name := fmt.Sprintf("[127.0.0.1]:%d ", s.Port)
		pub := func(key string) string { return read(t, key+".pub") }
		for what, test := range map[string]struct{ known, config, cause string }{
			"only the second key":       {known: name + pub(ecdsa)},
			"an entry with no port":     {known: "127.0.0.1 " + pub(certified)},
			"a bad line first":          {known: "garbage\n" + name + pub(certified)},
			"an alias":                  {known: "vm " + pub(ecdsa), config: "HostKeyAlias VM"},
			"an alias with a port":      {known: "[vm]:2222 " + pub(ecdsa), config: "HostKeyAlias [vm]:2222"},
			"the second file":           {config: "UserKnownHostsFile /nonexistent " + write(t, t.TempDir()+"/k", name+pub(ecdsa))},
			"an authority":              {known: "@cert-authority * " + pub(authority)},
			"a key beside an authority": {known: "@cert-authority * " + pub(other) + name + pub(certified)},
			"another authority":         {known: "@cert-authority * " + pub(other), cause: "its host "},
			"nothing":                   {cause: "is not in known_hosts"},
			"another key":               {known: name + pub(other), cause: "has changed"},
			"another key, unchecked":    {known: name + pub(other), config: "StrictHostKeyChecking no", cause: "has changed"},
			"a revoked key":             {known: name + pub(certified) + "@revoked * " + pub(certified), cause: "revoked"},
			"a revoked authority":       {known: "@cert-authority * " + pub(authority) + "@revoked * " + pub(authority), cause: "revoked"},
		} {
			t.Run(what, func(t *testing.T) {
				c := sshd.WriteClient(t, servers{"gpu": s}, test.config)
				write(t, c.KnownHosts, test.known)
				if r := poolFor(t, c, openSSH).Runner("gpu"); test.cause == "" {
					works(t, r)
				} else {
					_ = fails(t, r, test.cause)
				}
			})
		}
	})
}

func TestTheFixForAChangedKeyWorksOnAHashedFile(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		s, c := oneHost(t, sshd.Options{}, "StrictHostKeyChecking accept-new", "HashKnownHosts yes")
		command(t, "ssh-keygen", "-H", "-f", c.KnownHosts)
		r := poolFor(t, c, openSSH).Runner("gpu")
		works(t, r)
		s.ChangeHostKey()
		s.Restart()
		e := fails(t, r, "its host key has changed")
		if !strings.Contains(e.Fix, ssh.FingerprintSHA256(s.HostKey)) || s.Sessions() != 1 {
			t.Errorf("after %d sessions, the fix is: %s", s.Sessions(), e.Fix)
		}
		command(t, "sh", "-c", strings.Split(e.Fix, "`")[1])
		works(t, r)
		if known := read(t, c.KnownHosts); !strings.HasPrefix(known, "|1|") {
			t.Errorf("the new entry isn't hashed: %s", known)
		}
	})
}

func TestUnknownKeysAreConfirmedHopByHop(t *testing.T) {
	t.Parallel()
	bastion, gpu, c := behindBastion(t, sshd.Options{})
	write(t, c.KnownHosts, "# a last line with no end")
	p := poolFor(t, c, false)
	for i, s := range []*sshd.Server{bastion, gpu} {
		_ = fails(t, p.Runner("gpu"), ssh.FingerprintSHA256(s.HostKey))
		key, err := p.UnknownKey(patient(t), "gpu")
		must(t, err)
		if key.Host != []string{"bastion", "gpu"}[i] || key.Fingerprint != ssh.FingerprintSHA256(s.HostKey) || key.File != c.KnownHosts {
			t.Fatalf("got %+v", key)
		}
		must(t, p.Trust(key))
	}
	if key, err := p.UnknownKey(patient(t), "gpu"); key != nil || err != nil || strings.Contains(gpu.Log(), "Accepted") {
		t.Fatalf("got %v and %v, and want no login in:\n%s", key, err, gpu.Log())
	}
	works(t, p.Runner("gpu"))
	command(t, "ssh", "-F", c.Config, "-oBatchMode=yes", "gpu", "true")

	gpu.ChangeHostKey()
	gpu.Restart()
	_, err := p.UnknownKey(patient(t), "gpu")
	_ = wantError(t, err, "has changed")
}

func TestAPinnedKeyFollowsItsAliasToANewAddress(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		first, stranger := sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
		moved := sshd.Start(t, sshd.Options{Config: []string{"HostKey " + first.HostKeyFile()}})
		p := poolFor(t, sshd.WriteClient(t, servers{"stranger": stranger}), openSSH)
		pin := Pin{Alias: "azure/Cuda/vm-1", File: filepath.Join(t.TempDir(), "state", "known_hosts")}
		works(t, p.PinnedRunner(first.Address(), pin))
		works(t, p.PinnedRunner(moved.Address(), pin))
		_ = fails(t, p.PinnedRunner(stranger.Address(), pin), "has changed")
		_ = fails(t, p.PinnedRunner(first.Address(), Pin{Alias: "*", File: pin.File}), "can't be kept")
		if known := read(t, pin.File); known != "azure/cuda/vm-1 "+string(ssh.MarshalAuthorizedKey(first.HostKey)) {
			t.Errorf("the file holds %q", known)
		}
	})
}
