package store

import (
	"bytes"
	"os"
	"runtime"
	"strings"
	"testing"

	"gpubot/internal/record"
)

func TestACopyOverARunningBotIsNoticedAndLeftSound(t *testing.T) {
	for name, source := range map[string]func(t *testing.T, s *Store) []byte{
		"backup": func(t *testing.T, s *Store) []byte {
			backup := newPath(t)
			check(t, Backup(t.Context(), s.path, backup))
			return rewrite(t, backup, nil)
		},
		"another bot's file": func(t *testing.T, _ *Store) []byte { return rewrite(t, create(t, newPath(t), ""), nil) },
		"its own earlier self": func(t *testing.T, s *Store) []byte {
			earlier := rewrite(t, s.path, nil)
			check(t, s.Save([]record.Row{row("c", "3")}))
			_, err := s.db.Exec("PRAGMA wal_checkpoint")
			check(t, err)
			return earlier
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := create(t, newPath(t), "")
			s := open(t, path)
			copied := source(t, s)
			check(t, s.Save([]record.Row{row("b", "2")}))
			check(t, os.WriteFile(path, copied, 0o600))
			wantError(t, s.Save([]record.Row{row("d", "4")}), path, "copied over it", "Restart the bot")
			check(t, s.Close())
			if !bytes.Equal(copied, rewrite(t, path, nil)) {
				t.Error("the copy was changed")
			}
			// This process still has the file open, so what a restart would find is looked at under another name.
			next := newPath(t)
			check(t, os.WriteFile(next, copied, 0o600))
			_ = os.Rename(path+"-wal", next+"-wal") // there should be none
			wantRecords(t, open(t, next), justA)
		})
	}
}

func TestAnotherProgramsCheckpointIsNoFault(t *testing.T) {
	path := newPath(t)
	s, other := open(t, path), &Store{}
	check(t, other.connect(t.Context(), dsn(path, "")))
	defer other.db.Close()
	for range 3 {
		check(t, s.Save([]record.Row{row("a", "1")}))
		_, err := other.db.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
		check(t, err)
	}
	wantRecords(t, s, justA)
}

func TestALogWithoutItsFileIsRefusedAndKept(t *testing.T) {
	backup := newPath(t)
	check(t, Backup(t.Context(), create(t, newPath(t), ""), backup))
	for name, damage := range map[string]func(path string) error{
		"emptied":  func(path string) error { return os.Truncate(path, 0) },
		"removed":  os.Remove,
		"restored": func(path string) error { return os.WriteFile(path, rewrite(t, backup, nil), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			elsewhere(t, "save and die", path)
			log := rewrite(t, path+"-wal", nil)
			check(t, damage(path))
			_, err := Open(t.Context(), path)
			wantError(t, err, path, "Move the -wal and -shm files away")
			if name != "restored" {
				wantError(t, Backup(t.Context(), path, newPath(t)), "Move the -wal and -shm files away")
			}
			if !bytes.Equal(log, rewrite(t, path+"-wal", nil)) {
				t.Error("the log was changed")
			}
		})
	}
}

func TestRemovingTheLockFileLetsNoSecondBotIn(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	wantRefusal := func() {
		t.Helper()
		if out := elsewhere(t, "open", path); !strings.Contains(out, "another gpubot is using") {
			t.Errorf("the second bot said %q", out)
		}
	}
	check(t, os.Remove(path+".lock"))
	if runtime.GOOS == "linux" {
		wantRefusal()
	}
	check(t, s.Save([]record.Row{row("a", "1")}))
	_, err := os.Stat(path + ".lock")
	check(t, err)
	wantRefusal()
}
