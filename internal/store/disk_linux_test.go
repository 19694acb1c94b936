package store

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"gpubot/test/testbed"
)

// smallDisk mounts a file system of 2 MB.
func smallDisk(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"); err != nil {
		testbed.Skip(t, "the right to mount a tmpfs")
	}
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// fill uses all the space in a folder, until the returned function is called.
func fill(t *testing.T, dir string) (makeRoom func()) {
	t.Helper()
	filler := filepath.Join(dir, "filler")
	wantError(t, os.WriteFile(filler, make([]byte, 3<<20), 0o600), "no space")
	return func() { check(t, os.Remove(filler)) }
}

func TestAFullDiskIsExplainedAndOutlived(t *testing.T) {
	dir := smallDisk(t)
	path := create(t, filepath.Join(dir, "gpubot.db"), "")
	makeRoom := fill(t, dir)
	for _, name := range []string{path, filepath.Join(dir, "new.db")} {
		_, err := Open(t.Context(), name)
		wantError(t, err, name, "Free some space")
	}
	makeRoom()
	saveWhileFull(t, open(t, path), fill(t, dir))
	open(t, filepath.Join(dir, "new.db"))
}

func TestABackupToAFullDiskLeavesNothingBehind(t *testing.T) {
	dir := smallDisk(t)
	makeRoom := fill(t, dir)
	wantError(t, Backup(t.Context(), create(t, newPath(t), ""), filepath.Join(dir, "b.db")), "Free some space there")
	makeRoom()
	wantEmpty(t, dir)
}

func TestAReadOnlyFileIsExplainedAndItsBackupCanStillBeRead(t *testing.T) {
	dir := t.TempDir()
	protect := func() { check(t, os.Chmod(dir, 0o500)) }
	if os.Geteuid() == 0 { // modes don't bind root
		dir = smallDisk(t)
		protect = func() { check(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "")) }
	}
	path, backup := create(t, filepath.Join(dir, "gpubot.db"), ""), filepath.Join(dir, "backup.db")
	check(t, Backup(t.Context(), path, backup))
	check(t, os.Chmod(path, 0o400))
	protect()
	defer func() { _ = os.Chmod(dir, 0o700) }() // so that it can be removed

	_, err := Open(t.Context(), path)
	wantError(t, err, path, "Let gpubot's account write to the file and its folder")
	wantError(t, Backup(t.Context(), backup, filepath.Join(dir, "b.db")), "Choose a folder that this account can write to")
	r, err := OpenReadOnly(t.Context(), backup)
	check(t, err)
	check(t, r.Close())
}
