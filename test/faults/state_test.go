package faults

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/site"
)

const cannotSave = "I can't save anything"

// disk is a small file system that only the bot sees.
type disk struct {
	t *testing.T
	// dir is where the bot finds it, and outside where the test does.
	dir, outside, namespace string
}

func moveToSmallDisk(t *testing.T, s *site.Site) disk {
	t.Helper()
	testbed.Root(t)
	nsenter, d := testbed.Program(t, "nsenter"), disk{t: t, dir: t.TempDir()}
	if exec.Command(testbed.Program(t, "unshare"), "--mount", "true").Run() != nil {
		testbed.Skip(t, "mount namespaces")
	}
	holder := binary.Start(t, exec.Command("unshare", "--mount", "sh", "-c", `mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && exec sleep 3600`, d.dir))
	testbed.Eventually(t, "the disk", func() bool { return strings.Contains(holder.Log(), "mounted\n") })
	proc := fmt.Sprint("/proc/", holder.Cmd.Process.Pid)
	d.outside, d.namespace = proc+"/root"+d.dir, "--mount="+proc+"/ns/mnt"
	wrapper := filepath.Join(t.TempDir(), "gpubot")
	// Another process writes it: a descriptor of ours could leak into a fork, and make the file busy.
	script := fmt.Sprintf("#!/bin/sh\nexec %s %s %s \"$@\"", nsenter, d.namespace, s.Bot.Binary)
	must(t, exec.Command("sh", "-c", `printf '%s\n' "$1" >"$0" && chmod +x "$0"`, wrapper, script).Run())
	s.Bot.Binary, s.Bot.State = wrapper, filepath.Join(d.dir, "gpubot.db")
	s.Configure(fastPoll, patientLine)
	return d
}

func (d disk) fill() (makeRoom func()) {
	filler := filepath.Join(d.outside, "filler")
	if err := os.WriteFile(filler, make([]byte, 9<<20), 0o600); err == nil {
		d.t.Fatal("the disk isn't full")
	}
	return func() { must(d.t, os.Remove(filler)) }
}

// wantRefusal runs a bot that must stop at once, and say why.
func wantRefusal(t *testing.T, s *site.Site, texts ...string) {
	t.Helper()
	r := binary.Finish(t, binary.Command(t, s.Bot.Binary, "serve", "--config", s.Bot.Config))
	for _, text := range append(texts, s.Bot.State) {
		if r.Code == 0 || !strings.Contains(r.Err, text) {
			t.Errorf("wanted a refusal with %q, and got %s", text, r)
		}
	}
	// Looking needs no state.
	if r := binary.Finish(t, binary.Command(t, s.Bot.Binary, "status", "--config", s.Bot.Config)); r.Code != 0 || !strings.Contains(r.Out, s.Hosts[0]) {
		t.Errorf("status gave %s", r)
	}
}

// outliveStoreFault checks a bot whose commits fail from begin until the function that it returns.
func outliveStoreFault(t *testing.T, s *site.Site, fix string, begin func() (end func())) {
	alice, bob := waiter(s, "alice", s.GPU(0)), s.Person("bob")
	end := begin()
	// The first few may fit in a page that the log has begun.
	confirmed := 1
	for ; !strings.Contains(s.Chat.Command(s.Person(fmt.Sprint("p", confirmed)), "notify "+s.GPU(2).String()).Text, cannotSave); confirmed++ {
		if confirmed > 20 {
			t.Fatal("the bot goes on confirming")
		}
	}
	waitLog(t, s, fix, 1)
	s.GPU(0).Vacate()
	s.GPU(1).Vacate()
	s.WaitState(s.GPU(1), "free")
	s.Expect(bob, "free", "1 GPU is free")
	s.Expect(bob, "claim "+s.GPU(1).String(), cannotSave)
	s.Expect(alice, "cancel", cannotSave)
	if up := s.Metrics()["gpubot_store_up"]; up != 0 {
		t.Errorf("gpubot_store_up is %v", up)
	}
	if dms := s.Chat.DMs(alice); len(dms) > 0 {
		t.Errorf("an offer that can't be stored was sent: %s", dms[0].Text)
	}

	end()
	s.Chat.WaitDM(alice, offered)
	s.Bot.Crash()
	s.Start()
	wantRequests(t, s, confirmed)
	s.WaitState(s.GPU(1), "free")
}

func TestAFullDiskConfirmsNothingAndFreeStillAnswers(t *testing.T) {
	s := newSite(t, chat.SlackSocket, 1, "")
	d := moveToSmallDisk(t, s)
	makeRoom := d.fill()
	wantRefusal(t, s, "Free some space")
	makeRoom()
	s.Start()
	outliveStoreFault(t, s, "Free some space", d.fill)
}

func TestALockedFileConfirmsNothingAndFreeStillAnswers(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	outliveStoreFault(t, s, "Close the other program", func() func() {
		db, err := sql.Open("sqlite", "file:"+s.Bot.State+"?_txlock=immediate&_pragma=busy_timeout(60000)")
		must(t, err)
		tx, err := db.Begin()
		must(t, err)
		return func() { must(t, tx.Rollback()); must(t, db.Close()) }
	})
}

func TestAFileThatWasMovedAwayConfirmsNothingAndFreeStillAnswers(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	outliveStoreFault(t, s, "Put it back", func() func() {
		must(t, os.Rename(s.Bot.State, s.Bot.State+".old"))
		return func() { must(t, os.Rename(s.Bot.State+".old", s.Bot.State)) }
	})
}

func TestAReadOnlyFileIsRefused(t *testing.T) {
	s := newSite(t, chat.SlackSocket, 1, "")
	d := moveToSmallDisk(t, s)
	s.Start()
	s.Bot.Crash()
	must(t, exec.Command("nsenter", d.namespace, "mount", "-o", "remount,ro", d.dir).Run())
	wantRefusal(t, s, "read-only", "Let gpubot's account write")
}

func TestACorruptFileConfirmsNothingAndIsRefused(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	alice := waiter(s, "alice", s.GPU(0))
	s.Bot.Stop(syscall.SIGTERM)
	sound, err := os.ReadFile(s.Bot.State)
	must(t, err)
	const page = 4096
	holed := bytes.Clone(sound)
	clear(holed[bytes.Index(holed, []byte(`"selector"`))/page*page:][:page])
	noise := bytes.Repeat([]byte("noise"), len(sound)/5)
	for _, damaged := range [][]byte{holed, sound[:page+100], noise} {
		must(t, os.WriteFile(s.Bot.State, damaged, 0o600))
		wantRefusal(t, s, "Restore a backup")
	}

	must(t, os.WriteFile(s.Bot.State, sound, 0o600))
	s.Start()
	s.Expect(alice, "queue", "You're 1st "+inLine)
	must(t, os.WriteFile(s.Bot.State, noise, 0o600))
	s.Expect(alice, "notify "+s.GPU(1).String(), cannotSave)
	s.Expect(alice, "free", "Nothing is free")
	waitLog(t, s, "estore a backup", 1)
}

func TestASecondBotIsRefusedAndHarmsNothing(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	alice := waiter(s, "alice", s.GPU(0))
	wantRefusal(t, s, "another gpubot is using")
	s.GPU(0).Vacate()
	s.Chat.WaitDM(alice, offered)
}

func TestABackupUnderLoadHoldsAllThatWasConfirmed(t *testing.T) {
	s := start(t, chat.SlackHTTP, size(2, 100))
	crowd := startCrowd(t, s, s.GPU(0))
	confirmed := map[string]int{}
	for i := range size(3, 20) {
		file := filepath.Join(t.TempDir(), fmt.Sprint("backup", i))
		confirmed[file] = crowd.grown(t)
		if r := binary.Finish(t, binary.Command(t, s.Bot.Binary, "backup", "--config", s.Bot.Config, file)); r.Code != 0 {
			t.Fatal(r)
		}
	}
	crowd.stop()
	wantRequests(t, s, crowd.size())
	for file, least := range confirmed {
		s.Bot.Crash()
		s.Bot.State = file
		s.Configure(fastPoll)
		s.Start()
		if got := int(s.Metrics()["gpubot_line_requests"]); got < least {
			t.Errorf("a backup has %d of the %d requests confirmed before it", got, least)
		}
	}
}
