package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/gofrs/flock"

	"gpubot/internal/config"
	"gpubot/internal/engine"
	"gpubot/internal/record"
	"gpubot/internal/store"
)

// checkState also returns the stored records, which hold the links that people have made.
func checkState(ctx context.Context, cfg *config.Config) (rows []record.Row, findings []Finding) {
	const writable = 2 // W_OK
	path := cfg.State
	info, err := os.Stat(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if err == nil {
		err = syscall.Access(path, writable)
		if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
			name := accountName(owner)
			findings = append(findings, State.warn(path, "it belongs to "+name+", whose SSH keys and rights are not the ones checked here",
				"Run this as the bot's account: sudo -H -u "+name+" gpubot doctor"))
		}
	}
	if err == nil || missing {
		err = syscall.Access(filepath.Dir(path), writable)
	}
	if kind := networkDisk(filepath.Dir(path)); kind != "" {
		findings = append(findings, State.warn(path, "it is on "+kind+", where SQLite can lose data", "Set state to a path on a local disk."))
	}
	if err := store.CheckLog(path); err != nil {
		return nil, append(findings, State.faults("", err)...)
	}
	switch {
	case err != nil:
		return nil, append(findings, State.fail(path, fmt.Sprintf("it can't be written (%v)", err),
			"Create its folder and let gpubot's account write there, or set state to another path."))
	case missing || info.Size() == 0:
		return nil, append(findings, State.ok(path, "the bot will create it when it starts"))
	}
	rows, err = readCopy(ctx, path)
	if err != nil {
		return nil, append(findings, State.faults("", err)...)
	}
	damaged := engine.Damaged(rows)
	for _, r := range damaged {
		findings = append(findings, State.warn(path, fmt.Sprintf("the bot sets aside the record %q, which it can't use (%s)", r.Name(), r.Why),
			"The bot runs without it. Mend it or delete it, as docs/state.md shows."))
	}
	if len(damaged) == 0 {
		findings = append(findings, State.ok(path, "it is sound"))
	}
	return rows, findings
}

// networkDisk names the network file system that a folder is on, by Linux's numbers for them.
func networkDisk(dir string) string {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil {
		return ""
	}
	return map[uint32]string{0x6969: "NFS", 0xfe534d42: "SMB", 0xff534d42: "SMB", 0x0bd00bd0: "Lustre", 0x47504653: "GPFS"}[uint32(disk.Type)]
}

// readCopy opens a backup as the bot would open the file. That reads every
// page and tries any upgrade, without touching a file that a bot may be using.
func readCopy(ctx context.Context, path string) ([]record.Row, error) {
	dir, err := os.MkdirTemp("", "gpubot-doctor-")
	if err != nil {
		return nil, fmt.Errorf("there is no room for a trial copy: %w. Set TMPDIR to a folder that this account can write to", err)
	}
	defer os.RemoveAll(dir)
	trial := filepath.Join(dir, "copy-of-"+filepath.Base(path))
	if err := store.Backup(ctx, path, trial); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, trial)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return db.Load(ctx)
}

// inUse reports whether a bot holds the state file's lock.
func inUse(state string) bool {
	path, err := filepath.EvalSymlinks(state)
	if err != nil {
		return false
	}
	lock := flock.New(path+".lock", flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	got, err := lock.TryRLock()
	return err == nil && !got
}

func accountName(uid int) string {
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return u.Username
	}
	return fmt.Sprint("'#", uid, "'") // as sudo takes it
}
