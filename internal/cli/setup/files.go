package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"gpubot/internal/config"
)

const (
	configName    = "gpubot.yaml"
	scratchPrefix = ".gpubot-init-"
)

// choosePath picks the file that gpubot will later find by itself, and makes every path absolute.
func (w *wizard) choosePath() (err error) {
	own := filepath.Join(configHome(), "gpubot", configName)
	owner, packaged := ownerOf(config.SystemDir)
	w.Path = cmp.Or(w.Path, os.Getenv("GPUBOT_CONFIG"))
	switch {
	case w.Path != "":
	case packaged && owner == os.Geteuid() && owner != 0:
		w.Path = filepath.Join(config.SystemDir, configName)
	case !exists(configName) && (w.User || exists(own)):
		w.Path = own
	default:
		w.Path = configName
		if packaged && owner != 0 {
			w.sayf("This sets up a bot for your own account. For the installed service, run: sudo -H -u gpubot gpubot init")
		}
	}
	for _, path := range []*string{&w.Path, &w.SSHConfig, &w.SSHKey, &w.State} {
		if rest, ok := strings.CutPrefix(*path, "~/"); ok { // shells leave it in --config=~/…
			*path = filepath.Join(home(), rest)
		}
		if *path != "" {
			*path, err = filepath.Abs(*path)
		}
		if err != nil {
			return err
		}
	}
	if info, err := os.Stat(w.Path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file. Name the file to write, such as %s", w.Path, filepath.Join(w.Path, configName))
	}
	return nil
}

func home() string { return cmp.Or(os.Getenv("HOME"), ".") }

func configHome() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(home(), ".config")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func ownerOf(path string) (uid int, ok bool) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, false
	}
	return int(info.Sys().(*syscall.Stat_t).Uid), true
}

// write puts a file in place, having first copied any that is there.
func (w *wizard) write(path, content string) error {
	old, err := os.ReadFile(path)
	if err == nil && string(old) != content {
		kept := path + ".bak"
		for n := 2; exists(kept); n++ {
			kept = fmt.Sprint(path, ".bak", n)
		}
		err = replaceFile(kept, string(old))
		if err == nil {
			w.sayf("Kept the old one as %s. Copy over any settings that you had added.", kept)
		}
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = replaceFile(path, content)
	}
	if err != nil {
		return fmt.Errorf("can't write %s: %w", path, err)
	}
	w.sayf("Wrote %s", path)
	return nil
}

// replaceFile leaves all of the old file or all of the new, which only its owner can read.
func replaceFile(path, content string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	scratch, err := writeScratch(path, content)
	if err != nil {
		return err
	}
	defer os.Remove(scratch)
	// A file that root writes for the service must be the service's to read.
	if owner, ok := ownerOf(config.SystemDir); ok && filepath.Dir(path) == config.SystemDir && os.Geteuid() == 0 {
		if err := os.Chown(scratch, owner, -1); err != nil {
			return err
		}
	}
	return os.Rename(scratch, path)
}

// writeScratch writes a new file in the folder of another, and returns its path.
func writeScratch(beside, content string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(beside), 0o700); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(filepath.Dir(beside), scratchPrefix)
	if err != nil {
		return "", errors.Unwrap(err) // without the scratch file's name
	}
	_, err = f.WriteString(content)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}
