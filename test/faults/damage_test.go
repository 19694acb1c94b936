package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/site"
)

func runVerb(t *testing.T, s *site.Site, verb string, args ...string) binary.Result {
	t.Helper()
	return binary.Finish(t, binary.Command(t, s.Bot.Binary, append([]string{verb, "--config", s.Bot.Config}, args...)...))
}

func TestAnUnreadableRecordIsSetAsideAndTheBotRuns(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	alice := waiter(s, "alice", s.GPU(0))
	s.Bot.Stop(syscall.SIGTERM)
	sound, err := os.ReadFile(s.Bot.State)
	must(t, err)
	must(t, os.WriteFile(s.Bot.State, bytes.ReplaceAll(sound, []byte(`"selector":`), []byte(`"selector"!`)), 0o600))
	wantWarning := func() {
		t.Helper()
		if r := runVerb(t, s, "doctor"); !strings.Contains(strings.Join(strings.Fields(r.Out), " "), `sets aside the record "request 1"`) {
			t.Errorf("doctor gave %s", r)
		}
	}
	wantWarning()
	s.Start()
	waitLog(t, s, "has been set aside", 1)
	s.Expect(alice, "notify "+s.GPU(0).String(), inLine)
	wantWarning()
}

func TestABackupCopiedOverARunningBotIsNoticedAndThenUsed(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	alice := waiter(s, "alice", s.GPU(0))
	file := filepath.Join(t.TempDir(), "backup")
	if r := runVerb(t, s, "backup", file); r.Code != 0 {
		t.Fatal(r)
	}
	waiter(s, "bob", s.GPU(0))
	backup, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(s.Bot.State, backup, 0o600))
	waitLog(t, s, "nothing can be stored", 1)
	s.Expect(alice, "cancel", cannotSave)
	s.Expect(alice, "free", "Nothing is free")
	s.Bot.Crash()
	s.Start()
	wantRequests(t, s, 1)
}

func TestRemovingTheLockOrEmptyingTheFileStartsNoFreshBot(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	waiter(s, "alice", s.GPU(0))
	must(t, os.Remove(s.Bot.State+".lock"))
	waiter(s, "bob", s.GPU(0))
	wantRefusal(t, s, "another gpubot is using")
	s.Bot.Crash()
	must(t, os.Truncate(s.Bot.State, 0))
	if r := runVerb(t, s, "doctor"); r.Code == 0 || !strings.Contains(r.Out, "-wal") {
		t.Errorf("doctor gave %s", r)
	}
	wantRefusal(t, s, "it is empty or missing")
}
