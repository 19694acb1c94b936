package nvidia

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gpubot/collectors/remote"
	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

// contained runs the probe unprivileged, in a PID namespace whose /proc has the
// given options and whose first process is root's.
type contained struct{ dir, options string }

func (c contained) Run(ctx context.Context, script string) (remote.Output, error) {
	cmd := exec.CommandContext(ctx, "unshare", "--mount", "--pid", "--fork", "sh", "-c",
		`mount -t proc -o "$0" proc /proc && setpriv --reuid 60901 --regid 60901 --clear-groups /bin/sh -s; exit`, c.options)
	cmd.Env = []string{"PATH=" + c.dir + ":" + os.Getenv("PATH"), "TMPDIR=" + c.dir}
	cmd.Stdin = strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	return remote.Output{Stdout: out}, err
}

func TestTheKernelsOwnHidepidIsNoticed(t *testing.T) {
	testbed.Root(t)
	dir := sshd.Dir(t)
	if out, err := (contained{dir, "hidepid=2"}).Run(t.Context(), "true"); err != nil {
		testbed.Skip(t, fmt.Sprintf("a private /proc (%v: %s)", err, out.Stdout))
	}
	xml := testXML(2, busyCard(0, 1, "sh"), testCard{n: 1, used: "100 MiB"})
	if err := os.WriteFile(dir+"/nvidia-smi", []byte(printing(xml)), 0o755); err != nil {
		t.Fatal(err)
	}
	for options, want := range map[string][2]string{
		"hidepid=0": {"0:busy 1:free", "in use by"},
		"hidepid=1": {"0:busy 1:busy", "in use, owner hidden"},
		"hidepid=2": {"0:busy 1:busy", "in use, owner hidden"},
	} {
		m := collect(t, newCollector(contained{dir, options}))
		wantStates(t, m, want[0])
		if reason := judge(m)[0].Reason; !strings.HasPrefix(reason, want[1]) {
			t.Errorf("with %s the reason is %q", options, reason)
		}
	}
}
