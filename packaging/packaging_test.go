// Package packaging_test tries the units, and the packages that `make check-deb` builds.
package packaging_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/sshd"

	"golang.org/x/crypto/ssh"
)

// run wants a command to succeed, and to print each text.
func run(t *testing.T, cmd *exec.Cmd, texts ...string) binary.Result {
	t.Helper()
	r := binary.Finish(t, cmd)
	if r.Code != 0 {
		t.Fatalf("%s: %v", cmd.Args[0], r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Out, text) {
			t.Errorf("%q is missing: %v", text, r)
		}
	}
	return r
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	analyze := testbed.Program(t, "systemd-analyze")
	for name, scope := range map[string]string{"gpubot.service": "--system", "gpubot-user.service": "--user"} {
		text, err := os.ReadFile(filepath.Join("..", "configs", name))
		if err != nil {
			t.Fatal(err)
		}
		// systemd wants the program to exist.
		path := filepath.Join(t.TempDir(), name)
		unit := strings.NewReplacer("/usr/bin/gpubot", analyze, "%h/.local/bin/gpubot", analyze).Replace(string(text))
		if err := os.WriteFile(path, []byte(unit), 0o644); err != nil {
			t.Fatal(err)
		}
		verify := binary.Command(t, analyze, scope, "verify", "--man=no", path)
		verify.Env = append(verify.Env, "XDG_RUNTIME_DIR="+verify.Dir)
		// A misspelt setting is only a warning.
		if r := run(t, verify); strings.Contains(r.Err, name) {
			t.Error(r)
		}
		if scope == "--system" && !strings.HasPrefix(run(t, exec.Command(analyze, "--version")).Out, "systemd 24") { // 250 added --offline
			run(t, binary.Command(t, analyze, "security", "--offline=true", "--threshold=30", path))
		}
	}
}

// built returns a file that `make check-deb` has made.
func built(t *testing.T, pattern string) string {
	t.Helper()
	dir := os.Getenv("GPUBOT_DIST")
	if dir == "" {
		t.Skip("make check-deb runs this")
	}
	found, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(found) != 1 {
		t.Fatalf("want one %s in %s, got %q", pattern, dir, found)
	}
	return found[0]
}

func TestTheDebInstallsWorksUpgradesAndPurges(t *testing.T) {
	deb := built(t, "*.deb")
	script, err := filepath.Abs("testdata/deb.sh")
	if err != nil {
		t.Fatal(err)
	}
	host := gpuhost.Start(t, "rarity", gpuhost.T4, gpuhost.T4)
	host.Run(sim.Proc{Login: "alice", Command: "python train.py", GPUs: []int{0}, MemoryMiB: 900})
	cmd := binary.Command(t, testbed.Program(t, "unshare"), "--mount", "sh", script)
	cmd.Env = append(cmd.Env, "DEB="+deb, "HOST="+host.Address(), "FINGERPRINT="+ssh.FingerprintSHA256(host.HostKey),
		"KEY="+sshd.WriteClient(t, nil).Key, "LISTEN="+binary.FreeAddress(t))
	run(t, cmd, "CUDA_VISIBLE_DEVICES=1", "sudo systemctl enable --now gpubot", "all is purged")
}

func TestTheRPMAndTheArchiveHoldTheSame(t *testing.T) {
	sums := exec.Command("sha256sum", "--check", built(t, "checksums.txt"))
	sums.Dir = filepath.Dir(built(t, "checksums.txt"))
	run(t, sums, ".deb: OK", ".rpm: OK", ".tar.gz: OK")
	run(t, binary.Command(t, testbed.Program(t, "rpm"), "--query", "--package", "--list", "--scripts", built(t, "*.rpm")),
		"/usr/bin/gpubot\n", "/usr/lib/systemd/system/gpubot.service", "man1/gpubot-init.1.gz", "completions/gpubot\n", "useradd")
	run(t, exec.Command("tar", "-tzf", built(t, "*.tar.gz")), "gpubot\n", "gpubot.service", "man/gpubot-init.1.gz", "completions/gpubot.bash")
}
