package remote_test

import (
	"context"
	"testing"
	"time"

	"gpubot/collectors/batch"
	"gpubot/collectors/nvidia"
	"gpubot/collectors/probe"
	"gpubot/collectors/remote"
	"gpubot/test/testbed/sshd"
)

// A runner must find the marker in the collectors' own scripts, or it waits for the output to close.
func TestCollectorsAreAnsweredThoughABackgroundProcessHoldsTheOutput(t *testing.T) {
	collect := func(ctx context.Context, r remote.Runner) error {
		_, err := probe.New("gpu", r, &nvidia.Reader{}).Collect(ctx)
		return err
	}
	askScheduler := func(ctx context.Context, r remote.Runner) error {
		_, err := batch.Ask(ctx, r, "", "ready() { :; }; main() { ask date date; }\n")
		return err
	}
	for name, test := range map[string]struct {
		keyOptions string
		ask        func(context.Context, remote.Runner) error
	}{
		"the probe":    {"", collect},
		"a locked key": {probe.ForcedCommand(), collect},
		"a scheduler":  {"", askScheduler},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sshd.Start(t, sshd.Options{KeyOptions: test.keyOptions, Shell: "bash", Files: map[string]string{".bashrc": "sleep 600 &"}})
			client := sshd.WriteClient(t, map[string]*sshd.Server{"gpu": s})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			for _, openSSH := range []bool{false, true} {
				pool, err := remote.NewPool(remote.Options{ConfigFile: client.Config, OpenSSH: openSSH})
				if err != nil {
					t.Fatal(err)
				}
				defer pool.Close()
				if err := test.ask(ctx, pool.Runner("gpu")); err != nil {
					t.Errorf("with OpenSSH %t: %v", openSSH, err)
				}
			}
		})
	}
}
