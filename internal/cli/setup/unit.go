package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"gpubot/configs"
)

func unitPath() string { return filepath.Join(configHome(), "systemd", "user", "gpubot.service") }

// unit returns the user unit, and whether writing it would replace another unasked.
func (w *wizard) unit() (content string, clash bool, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", false, fmt.Errorf("can't tell where gpubot is, to name it in the unit: %w", err)
	}
	content = configs.UserUnit(program, w.Path)
	old, _ := os.ReadFile(unitPath()) // one that can't be read is not the same
	return content, !w.Force && exists(unitPath()) && string(old) != content, nil
}

// checkUnit finds, before anything has changed, what would stop writeUnit.
func (w *wizard) checkUnit() error {
	if runtime.GOOS != "linux" {
		return errors.New("--user writes a systemd unit, and only Linux has systemd. Leave it out")
	}
	_, clash, err := w.unit()
	if clash && !w.interactive() {
		return fmt.Errorf("%s exists. Give --force to replace it and keep a copy, or leave out --user", unitPath())
	}
	return err
}

func (w *wizard) writeUnit(ctx context.Context) error {
	content, clash, err := w.unit()
	if err != nil {
		return err
	}
	if clash && !w.confirm(ctx, unitPath()+" exists. Replace it, and keep a copy?", "no") {
		return ctx.Err()
	}
	return w.write(unitPath(), content)
}
