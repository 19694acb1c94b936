package main

import (
	"bufio"
	"context"
	_ "embed" // The two programs that can hold a GPU.
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var (
	//go:embed hold.py
	holdInPython string
	//go:embed hold.c.txt
	holdInC string
)

// holder is a small CUDA process.
type holder struct {
	cmd   *exec.Cmd
	input io.Closer
	// uuid is that of the GPU that CUDA gave it, in bare hex.
	uuid string
}

// holderCommand returns a command for a holder, from whatever the machine has.
func holderCommand(ctx context.Context, dir string) ([]string, error) {
	if exec.CommandContext(ctx, "python3", "-c", "import ctypes").Run() == nil {
		script := filepath.Join(dir, "hold.py")
		return []string{"python3", script}, os.WriteFile(script, []byte(holdInPython), 0o600)
	}
	program := filepath.Join(dir, "hold")
	compile := exec.CommandContext(ctx, "cc", "-x", "c", "-o", program, "-", "-ldl")
	compile.Stdin, compile.Stderr = strings.NewReader(holdInC), os.Stderr
	if err := compile.Run(); err != nil {
		return nil, fmt.Errorf("starting a CUDA process needs python3 or a C compiler (%w)", err)
	}
	return []string{program}, nil
}

// startHolder pastes a line into a shell, as a person would, and then starts a holder there.
func startHolder(ctx context.Context, dir, pasted string) (*holder, error) {
	command, err := holderCommand(ctx, dir)
	if err != nil {
		return nil, err
	}
	h := &holder{cmd: exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", pasted + "\nexec \"$@\"", "sh"}, command...)...)}
	h.cmd.Stderr = os.Stderr
	input, inputErr := h.cmd.StdinPipe()
	output, outputErr := h.cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, h.cmd.Start()); err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return nil, errors.Join(errors.New("the CUDA process didn't start"), h.cmd.Wait())
	}
	h.input, h.uuid = input, strings.TrimSpace(line)
	return h, nil
}

func (h *holder) stop() error { return errors.Join(h.input.Close(), h.cmd.Wait()) }
