package remote

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

// startAgent runs OpenSSH's agent with some keys, and returns its socket.
func startAgent(t *testing.T, passphrase string, keys ...string) string {
	socket := filepath.Join(sshd.Dir(t), "agent")
	cmd := exec.Command(testbed.Program(t, "ssh-agent"), "-D", "-a", socket)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	var c net.Conn
	testbed.Eventually(t, "the agent", func() bool { c, _ = net.Dial("unix", socket); return c != nil })
	defer c.Close()
	for _, path := range keys {
		key, err := ssh.ParseRawPrivateKey([]byte(read(t, path)))
		if err != nil {
			key, err = ssh.ParseRawPrivateKeyWithPassphrase([]byte(read(t, path)), []byte(passphrase))
		}
		must(t, err)
		must(t, agent.NewClient(c).Add(agent.AddedKey{PrivateKey: key}))
	}
	return socket
}

func TestTheAgentIsUsedUnlessTheConfigSaysNot(t *testing.T) {
	s, c := oneHost(t, sshd.Options{})
	key := keygen(t, "ecdsa", "")
	s.Authorize(read(t, key+".pub"))
	t.Setenv("SSH_AUTH_SOCK", startAgent(t, "", key))
	p := poolFor(t, c, false)
	works(t, p.Runner("gpu"))
	got, err := p.PublicKeys(patient(t), "gpu")
	if want := []string{sshd.PublicKey(), strings.TrimSpace(read(t, key+".pub"))}; !slices.Equal(got, want) {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
	for _, line := range []string{"IdentitiesOnly yes", "IdentityAgent none"} {
		_ = fails(t, poolFor(t, sshd.WriteClient(t, servers{"gpu": s}, line), false).Runner("gpu"), "refused the login")
	}
}

func TestAnEncryptedKeyIsExplainedAndWorksThroughTheAgent(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		key := keygen(t, "ed25519", "sesame")
		s, c := oneHost(t, sshd.Options{}, "IdentityFile "+key, "IdentitiesOnly yes")
		s.Authorize(read(t, key+".pub"))
		r := poolFor(t, c, openSSH).Runner("gpu")
		if e := fails(t, r, "has a passphrase"); !strings.Contains(e.Fix, "ssh-add "+key) {
			t.Errorf("the fix is: %s", e.Fix)
		}
		prepend(t, c.Config, "IdentityAgent "+startAgent(t, "sesame", key))
		works(t, r)
	})
}

func TestUserCertificatesAreReadAtEachLogin(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		authority := keygen(t, "ed25519", "")
		s, c := oneHost(t, sshd.Options{Config: []string{"TrustedUserCAKeys " + authority + ".pub"}})
		s.Authorize()
		p := poolFor(t, c, openSSH)
		sign := func(validity string) {
			command(t, "ssh-keygen", "-q", "-s", authority, "-I", "bot", "-n", sshd.User, "-V", validity, c.Key+".pub")
		}
		sign("-2d:-1d")
		_ = fails(t, p.Runner("gpu"), "refused the login")
		sign("-1d:+1d")
		works(t, p.Runner("gpu"))

		must(t, os.Rename(c.Key+"-cert.pub", c.Home+"/elsewhere"))
		prepend(t, c.Config, "CertificateFile "+c.Home+"/elsewhere")
		p.Forget("gpu")
		works(t, p.Runner("gpu"))
	})
}

func TestRefusedLoginsAreExplainedAndNotRetriedSoon(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		// The banner stands in for the PAM module, whose message sshd sends as one.
		slurm := write(t, sshd.Dir(t)+"/banner", "Access denied by pam_slurm_adopt: you have no active jobs on this node\n")
		chatty := write(t, sshd.Dir(t)+"/banner", "Idle sessions are timed out.\n")
		for cause, options := range map[string]sshd.Options{
			"refused the login as gpubot": {Config: []string{"DenyUsers gpubot", "Banner " + chatty}},
			"with a Slurm job":            {Config: []string{"DenyUsers gpubot", "Banner " + slurm}},
			"shell is nologin":            {Shell: "nologin"},
			"a second factor":             {Config: []string{"PasswordAuthentication yes", "AuthenticationMethods publickey,password"}},
			"too many keys":               {Config: []string{"DenyUsers gpubot", "MaxAuthTries 1"}},
		} {
			s, c := oneHost(t, options)
			if e := fails(t, poolFor(t, c, openSSH).Runner("gpu"), cause); e.Wait != refusedLoginWait || s.Connections() != 1 {
				t.Errorf("%v: wait %v after %d connections", e, e.Wait, s.Connections())
			}
		}
	})
}

func TestHavingNoKeyIsSaidPlainly(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		_, c := oneHost(t, sshd.Options{})
		must(t, os.Remove(c.Key))
		p := poolFor(t, c, openSSH)
		_, err := p.PublicKeys(patient(t), "gpu")
		_ = wantError(t, err, "no SSH key")
		_ = fails(t, p.Runner("gpu"), "no SSH key")
	})
}
