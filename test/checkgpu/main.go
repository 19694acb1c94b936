// Checkgpu tries a built gpubot on this machine's own NVIDIA card. It is `make check-gpu`.
// It takes one free GPU for about half a minute, and touches no other.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gpubot/internal/api"
	"gpubot/internal/fleet"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: checkgpu PATH-TO-GPUBOT")
		os.Exit(2)
	}
	if err := run(context.Background(), os.Args[1], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		os.Exit(1)
	}
}

// config makes a process idle in seconds, not hours.
const config = "hosts: [localhost]\npoll: 1s\nidle: {after: 8s}\n"

// patience is how long a GPU may take to reach a state.
const patience = 2 * time.Minute

type check struct {
	gpubot, dir string
	out         io.Writer
}

func run(ctx context.Context, gpubot string, out io.Writer) error {
	dir, err := os.MkdirTemp("", "gpubot-check")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "gpubot.yaml"), []byte(config), 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx) // it ends the holder, if a step fails
	defer cancel()
	c := check{gpubot, dir, out}
	gpu, err := c.freeGPU(ctx)
	if err != nil {
		return err
	}
	h, err := c.paste(ctx, gpu)
	if err != nil {
		return err
	}
	busy, err := c.await(ctx, gpu, fleet.Busy)
	if err != nil {
		return err
	}
	if err := c.owner(busy); err != nil {
		return err
	}
	if !busy.Utilization.Known {
		fmt.Fprintln(out, "--  idle: not checked, since this GPU reports no load")
	} else if _, err := c.await(ctx, gpu, fleet.Idle); err != nil {
		return err
	}
	if err := h.stop(); err != nil {
		return err
	}
	_, err = c.await(ctx, gpu, fleet.Free)
	return err
}

func (c check) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.gpubot, append(args, "--config", filepath.Join(c.dir, "gpubot.yaml"))...)
	cmd.Stderr = os.Stderr
	return cmd
}

func (c check) freeGPU(ctx context.Context) (api.GPU, error) {
	var status api.Status
	printed, err := c.command(ctx, "status", "--json").Output()
	if err := errors.Join(err, json.Unmarshal(printed, &status)); err != nil {
		return api.GPU{}, fmt.Errorf("`gpubot status` can't read this machine: %w", err)
	}
	host := status.Hosts[0]
	if len(host.GPUs) == 0 {
		return api.GPU{}, errors.New("this machine has no NVIDIA card; run `make check-gpu` on one that has")
	}
	var reasons []string
	for _, gpu := range host.GPUs {
		if gpu.State == fleet.Free && gpu.UUID != nil && gpu.Model != nil {
			fmt.Fprintf(c.out, "ok  free: %s, %s\n", gpu.ID, *gpu.Model)
			return gpu, nil
		}
		reasons = append(reasons, fmt.Sprintf("%s is %s (%s)", gpu.ID, gpu.State, gpu.Reason))
	}
	return api.GPU{}, fmt.Errorf("no GPU is free: %s. If one really is, please report that", strings.Join(reasons, "; "))
}

var exportLine = regexp.MustCompile(`export .*CUDA_VISIBLE_DEVICES=.*`)

// paste starts a process with the line that `free` gives, and checks that CUDA gives it that very GPU.
func (c check) paste(ctx context.Context, gpu api.GPU) (*holder, error) {
	printed, err := c.command(ctx, "free", gpu.ID).Output()
	line := exportLine.FindString(string(printed))
	if err != nil || line == "" {
		return nil, errors.Join(fmt.Errorf("`gpubot free %s` gave no line to paste:\n%s", gpu.ID, printed), err)
	}
	h, err := startHolder(ctx, c.dir, line)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(strings.ReplaceAll(*gpu.UUID, "-", ""), h.uuid) {
		return nil, fmt.Errorf("`%s` gave the GPU %s, and not %s", line, h.uuid, *gpu.UUID)
	}
	fmt.Fprintln(c.out, "ok  the pasted line:", line)
	return h, nil
}

// await watches a GPU until it has a state.
func (c check) await(ctx context.Context, gpu api.GPU, want fleet.State) (api.GPU, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	watch := c.command(ctx, "status", "--watch", "--json", gpu.ID)
	printed, err := watch.StdoutPipe()
	if err := errors.Join(err, watch.Start()); err != nil {
		return gpu, err
	}
	defer watch.Wait() //nolint:errcheck // It is ended on purpose.
	defer cancel()
	for statuses := json.NewDecoder(printed); ; {
		var status api.Status
		if statuses.Decode(&status) != nil {
			return gpu, fmt.Errorf("%s didn't become %s; it was last %s (%s)", gpu.ID, want, gpu.State, gpu.Reason)
		}
		if len(status.Hosts) == 0 || len(status.Hosts[0].GPUs) == 0 {
			continue
		}
		gpu = status.Hosts[0].GPUs[0]
		if gpu.State == want {
			fmt.Fprintf(c.out, "ok  %s: %s\n", want, gpu.Reason)
			return gpu, nil
		}
	}
}

func (c check) owner(gpu api.GPU) error {
	me, err := user.Current()
	switch {
	case err != nil:
		return err
	case len(gpu.Owners) == 0:
		fmt.Fprintln(c.out, "--  the owner: hidden, as it is in most containers")
	case slices.Equal(gpu.Owners, []string{me.Username}):
		fmt.Fprintln(c.out, "ok  the owner:", me.Username)
	default:
		return fmt.Errorf("the process is %s's, but gpubot names %v", me.Username, gpu.Owners)
	}
	return nil
}
