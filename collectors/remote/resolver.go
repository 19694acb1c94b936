package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"gpubot/internal/text"
)

const (
	maxJumps     = 8
	maxResolvers = 8 // `ssh -G` processes at once
)

var errNeedsSSH = errors.New("needs the OpenSSH client, which isn't installed")

// resolver turns addresses into routes, as ssh would.
type resolver struct {
	options Options
	me      account
	ssh     string // the program, if it is installed
	running *semaphore.Weighted

	mu      sync.Mutex
	config  *sshConfig
	targets map[address]*target
	wrapper string // see configArgs
}

func newResolver(options Options, me account) *resolver {
	ssh, _ := exec.LookPath("ssh")
	return &resolver{options: options, me: me, ssh: ssh, running: semaphore.NewWeighted(maxResolvers)}
}

// route resolves an address and the jump hosts before it.
func (r *resolver) route(ctx context.Context, a address) (route, error) {
	var hops route
	var jumps []string
	a.user = cmp.Or(a.user, r.options.User)
	for len(hops) <= maxJumps {
		t, err := r.resolve(ctx, a)
		if err != nil {
			return nil, err
		}
		hops = slices.Insert(hops, 0, t)
		// Of the hosts in one ProxyJump, only the first uses its own proxy.
		if len(jumps) == 0 {
			jumps = t.Jumps
		}
		if len(jumps) == 0 {
			return hops, nil
		}
		a, err = parseAddress(jumps[len(jumps)-1])
		if err != nil {
			return nil, badConfig(fmt.Errorf("ProxyJump: %w", err))
		}
		jumps = jumps[:len(jumps)-1]
	}
	return nil, &Error{
		Cause: "ProxyJump goes round in a circle at " + a.host,
		Fix:   fmt.Sprintf("Put `ProxyJump none` under `Host %s`, at the top of the ssh config.", a.host),
	}
}

func (r *resolver) resolve(ctx context.Context, a address) (*target, error) {
	config, t, err := r.cached(a)
	if t != nil || err != nil {
		return t, err
	}
	var s settings
	if r.ssh != "" && (config.needsSSH || r.options.OpenSSH) {
		s, err = r.askSSH(ctx, a, config)
	} else {
		s, err = config.evaluate(a, r.options.Key, r.me)
	}
	if err == nil {
		t, err = newTarget(a, s, r.me)
	}
	if ctx.Err() != nil {
		return nil, classify(failure{err: ctx.Err(), doing: resolving})
	}
	if err != nil {
		return nil, badConfig(err)
	}
	t.ConfigFile = r.options.ConfigFile
	if r.options.KnownHosts != "" {
		t.KnownHosts = []string{r.options.KnownHosts}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.config == config {
		r.targets[a] = t
	}
	return t, nil
}

// cached returns the current config, and the target if it is already resolved.
func (r *resolver) cached(a address) (*sshConfig, *target, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.config == nil || r.config.changed() {
		config, err := readConfig(r.options.ConfigFile, r.me)
		if err != nil {
			return nil, nil, badConfig(err)
		}
		r.config, r.targets = config, map[address]*target{}
	}
	return r.config, r.targets[a], nil
}

// forget has hosts resolved afresh: what a Match exec says may have changed.
func (r *resolver) forget(hops route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range hops {
		delete(r.targets, t.Given)
	}
}

func (r *resolver) askSSH(ctx context.Context, a address, config *sshConfig) (settings, error) {
	args, err := r.configArgs()
	if err != nil {
		return nil, err
	}
	if r.options.Key != "" {
		args = append(args, "-i", r.options.Key)
	}
	if err := r.running.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.running.Release(1)
	out, err := runProcess(ctx, exec.Command(r.ssh, slices.Concat([]string{"-G", "-T"}, args, a.sshArgs())...))
	if err != nil {
		return nil, err
	}
	if out.ExitCode != 0 {
		first, _, _ := strings.Cut(string(out.Stderr), "\n")
		return nil, errors.New(first)
	}
	s := settings{}
	for line := range strings.Lines(string(out.Stdout)) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		switch keyword {
		case "userknownhostsfile", "globalknownhostsfile", "identityagent":
			s.set(keyword, r.printedPaths(value, arguments(config.directives, keyword))...)
		default:
			s.set(keyword, value)
		}
	}
	return s, nil
}

// printedPaths splits a list that `ssh -G` printed without quotes, and moves to
// $HOME the paths in which ssh has expanded "~".
func (r *resolver) printedPaths(list string, written []string) []string {
	var paths []string
	for i, word := range strings.Split(list, " ") {
		if i == 0 || strings.IndexAny(word, "/~") == 0 || slices.Contains(written, word) {
			paths = append(paths, word)
		} else {
			paths[len(paths)-1] += " " + word
		}
	}
	for i, path := range paths {
		rest, ok := strings.CutPrefix(path, r.me.passwdHome+"/")
		if ok && r.me.passwdHome != "" && !slices.Contains(written, path) && !strings.HasPrefix(path, r.me.home+"/") {
			paths[i] = filepath.Join(r.me.home, rest)
		}
	}
	return paths
}

// configArgs makes ssh read the files that gpubot reads. ssh ignores $HOME, and
// -F drops the system's file, so a moved home takes a file that includes both.
func (r *resolver) configArgs() ([]string, error) {
	if r.options.ConfigFile != "" {
		return []string{"-F", r.options.ConfigFile}, nil
	}
	if r.me.home == r.me.passwdHome {
		return nil, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.wrapper == "" || stamp(r.wrapper) == "" {
		file, err := os.CreateTemp("", "gpubot-ssh-config")
		if err != nil {
			return nil, err
		}
		_, err = fmt.Fprintf(file, "Include %s %s\n", configWord(r.me.path("~/.ssh/config")), systemConfig)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, errors.Join(err, os.Remove(file.Name()))
		}
		r.wrapper = file.Name()
	}
	return []string{"-F", r.wrapper}, nil
}

func (r *resolver) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	wrapper := r.wrapper
	r.wrapper = ""
	return os.RemoveAll(wrapper)
}

// configWord quotes one argument of an ssh config line.
func configWord(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
}

func badConfig(err error) *Error {
	fix := "Correct the ssh config; `ssh -G HOST` shows how ssh reads it."
	if errors.Is(err, errNeedsSSH) {
		fix = "Install the OpenSSH client, or point ssh.config at a file without that line."
	}
	return &Error{Cause: "the ssh config can't be used: " + text.Line(err.Error(), maxQuoted), Fix: fix, Err: err}
}
