package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpubot/internal/record"
	"gpubot/internal/wait"
	"gpubot/test/testbed/memstore"
)

// TestMain lets a test run this binary as a second process.
func TestMain(m *testing.M) {
	if action := os.Getenv("STORE_TEST_ACTION"); action != "" {
		if err := act(action, os.Args[1]); err != nil {
			fmt.Print(err)
		}
		return
	}
	os.Exit(m.Run())
}

func act(action, path string) error {
	ctx := context.Background()
	switch action {
	case "open":
		_, err := Open(ctx, path)
		return err
	case "backup":
		return Backup(ctx, path, os.Args[2])
	case "save and die":
		s, err := Open(ctx, path)
		if err != nil {
			return err
		}
		if err := s.Save([]record.Row{row("a", "1")}); err != nil {
			return err
		}
		self, _ := os.FindProcess(os.Getpid())
		return self.Kill()
	}
	r, err := OpenReadOnly(ctx, path)
	if err != nil {
		return err
	}
	sums, err := r.Sums(ctx, Query{Sum: []Range{{Day, 0, 10}}})
	fmt.Print(sums.ByName[Host])
	return err
}

// elsewhere returns what a second process printed.
func elsewhere(t *testing.T, action string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), "STORE_TEST_ACTION="+action, "GORACE=atexit_sleep_ms=0")
	out, err := cmd.Output()
	if err != nil {
		return string(out) + err.Error()
	}
	return string(out)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func row(key, body string) record.Row { return record.Row{Kind: "k", Key: key, Body: []byte(body)} }

// newPath has characters that mean something in a URL.
func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "a b?c#d%20'.db") }

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// create makes a state file with one record, and runs more SQL on it.
func create(t *testing.T, path, statements string) string {
	t.Helper()
	s := open(t, path)
	check(t, s.Save([]record.Row{row("a", "1")}))
	_, err := s.db.Exec(statements)
	check(t, errors.Join(err, s.Close()))
	return path
}

type records interface {
	Load(context.Context) ([]record.Row, error)
	Save([]record.Row) error
}

func contents(t *testing.T, s records) map[string]string {
	t.Helper()
	rows, err := s.Load(t.Context())
	check(t, err)
	all := map[string]string{}
	for _, r := range rows {
		all[r.Key] = string(r.Body)
	}
	return all
}

func wantRecords(t *testing.T, s records, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, contents(t, s)); diff != "" {
		t.Errorf("records (-want +got):\n%s", diff)
	}
}

var justA = map[string]string{"a": "1"}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("%s has the mode %v", path, info.Mode())
	}
}

func TestEveryStoreAppliesRowsInOrder(t *testing.T) {
	inMemory, err := OpenMemory(t.Context())
	check(t, err)
	defer inMemory.Close()
	for name, s := range map[string]records{"file": open(t, newPath(t)), "SQLite in memory": inMemory, "map": &memstore.Store{}} {
		t.Run(name, func(t *testing.T) {
			check(t, s.Save([]record.Row{row("a", "1"), row("b", "2"), row("c", "3")}))
			check(t, s.Save([]record.Row{row("a", "4"), row("a", "5"), {Kind: "k", Key: "b"}, {Kind: "other", Key: "c"}}))
			wantRecords(t, s, map[string]string{"a": "5", "c": "3"})
		})
	}
}

func TestOnlyTheOwnerCanReadTheFiles(t *testing.T) {
	path := newPath(t)
	check(t, open(t, path).Save([]record.Row{row("a", "1")}))
	for _, suffix := range []string{"", "-wal", "-shm"} {
		wantPrivate(t, path+suffix)
	}
}

func TestASaveSurvivesAKillAndTheLockDoesNot(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	if out := elsewhere(t, "save and die", path); out != "signal: killed" {
		t.Fatal(out)
	}
	check(t, Backup(t.Context(), path, backup))
	wantRecords(t, open(t, backup), justA)
	wantRecords(t, open(t, path), justA)
}

const toFirstFormat = "DROP TABLE usage; DROP TABLE waits; DROP TABLE host_hours; DELETE FROM goose_db_version WHERE version_id > 1"

func TestAnOlderFileCanBeBackedUpAndIsUpgradedOnlyByTheBot(t *testing.T) {
	path := create(t, newPath(t), toFirstFormat)
	check(t, Backup(t.Context(), path, newPath(t)))
	_, err := OpenReadOnly(t.Context(), path)
	wantError(t, err, "older format", "Start this version of the bot once")

	s := open(t, path)
	wantRecords(t, s, justA)
	check(t, s.AddWaits([]wait.Record{{Person: "u1"}}))
}

func TestASecondProcessReadsWhileTheBotIsWriting(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	u := Usage{Kind: Host, Grain: Day, Start: 1, Name: "rarity", Amount: Amount{3, 2, 1, 0}}
	check(t, s.AddUsage([]Usage{u, u}))
	check(t, s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec("DELETE FROM usage")
		if got := elsewhere(t, "read", path); got != "map[rarity:{6 4 2 0}]" {
			t.Errorf("the second process read %s", got)
		}
		return err
	}))
}

func TestALongReadDoesNotHoldUpACommit(t *testing.T) {
	s := open(t, newPath(t))
	check(t, s.PutHostHours([]HostHour{{Host: "a"}, {Host: "b"}}))
	check(t, s.HostHours(t.Context(), "", 0, func(h HostHour) { check(t, s.Save([]record.Row{row(h.Host, "1")})) }))
	wantRecords(t, s, map[string]string{"a": "1", "b": "1"})
}

func TestABackupOfARunningBotIsOneInstant(t *testing.T) {
	path, backup := newPath(t), newPath(t)
	s := open(t, path)
	save := func(n int) error {
		padding := row("between", strings.Repeat("x", 100_000+n))
		return s.Save([]record.Row{row("first", fmt.Sprint(n)), padding, row("last", fmt.Sprint(n))})
	}
	check(t, save(0))
	done := make(chan string)
	go func() { done <- elsewhere(t, "backup", path, backup) }()
	for n, running := 1, true; running; n++ {
		select {
		case out := <-done:
			if running = false; out != "" {
				t.Fatal(out)
			}
		case <-time.After(time.Millisecond):
			check(t, save(n))
		}
	}
	wantPrivate(t, backup)
	if files, _ := os.ReadDir(filepath.Dir(backup)); len(files) != 1 {
		t.Errorf("the backup's folder holds %v", files)
	}
	if got := contents(t, open(t, backup)); got["first"] == "" || got["first"] != got["last"] {
		t.Errorf("the backup has parts of saves %q and %q", got["first"], got["last"])
	}
}

func TestABackupNeverOverwrites(t *testing.T) {
	path, taken, link := create(t, newPath(t), ""), newPath(t), newPath(t)
	check(t, os.WriteFile(taken, []byte("precious"), 0o644))
	check(t, os.Symlink(newPath(t), link))
	for _, to := range []string{taken, link, path, t.TempDir()} {
		wantError(t, Backup(t.Context(), path, to), to, "never overwrites")
	}
	if data, _ := os.ReadFile(taken); !bytes.Equal(data, []byte("precious")) {
		t.Errorf("the file now holds %.20q", data)
	}
	wantError(t, Backup(t.Context(), path, filepath.Join(t.TempDir(), "missing", "b.db")), "Create the backup's folder")
}
