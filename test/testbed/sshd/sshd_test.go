package sshd_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

func over(t *testing.T, s *sshd.Server, script string) (string, error) {
	client := sshd.WriteClient(t, map[string]*sshd.Server{"gpu": s})
	cmd := exec.Command(testbed.Program(t, "ssh"), "-F", client.Config, "-oBatchMode=yes", "gpu", "/bin/sh -s")
	cmd.Env = []string{}
	cmd.Stdin = strings.NewReader(script)
	out, err := cmd.CombinedOutput()
	return strings.Join(strings.Fields(string(out)), " "), err
}

func TestSessionsSeeTheScriptedHostUnderEveryShell(t *testing.T) {
	for _, shell := range []string{"sh", "bash", "tcsh", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			s := sshd.Start(t, sshd.Options{
				Shell: shell, Bin: t.TempDir(), Env: []string{`CARD=Tesla "T4"`},
				Programs: map[string]string{"nvidia-smi": "#!/bin/sh\necho $CARD\n"},
			})
			got, err := over(t, s, "id -un; nvidia-smi; bash -lc nvidia-smi | tail -n 1")
			if want := `gpubot Tesla "T4" Tesla "T4"`; got != want {
				t.Errorf("got %q (%v), want %q", got, err, want)
			}
		})
	}
}

func TestSpawnedProcessOutlivesARestartAndKeepsItsOwner(t *testing.T) {
	s := sshd.Start(t, sshd.Options{Accounts: []sshd.Account{{Name: "alice", UID: 1000}}})
	job := s.Spawn("alice", "python", "-m", "train")
	s.Stop()
	if _, err := over(t, s, "true"); err == nil {
		t.Error("a stopped server answered")
	}
	s.Restart()
	got, err := over(t, s, fmt.Sprintf("stat -c %%U /proc/%d; ps -o user=,comm=,args= -p %[1]d", job.PID))
	if want := "alice alice python python -m train"; got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
	if s.Connections() != 1 || s.Sessions() != 1 {
		t.Errorf("want one connection and one session in:\n%s", s.Log())
	}
	job.Stop()
	if _, err := os.Stat(fmt.Sprintf("/proc/%d", job.PID)); err == nil {
		t.Error("the process is still there")
	}
}
