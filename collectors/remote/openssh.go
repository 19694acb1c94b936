package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"gpubot/internal/text"
)

// ssh exits with 255 when it fails, so a script that does the same must say so.
const (
	sshFailed     = 255
	exitMark      = "gpubot: the script itself ended with 255"
	scriptOpening = "( :\n"
	scriptClosing = "\n); s=$?; [ $s != 255 ] || printf '" + exitMark + "' >&2; exit $s\n"
)

var errSSHFailed = errors.New("ssh failed")

// withExitMark wraps a script so that it prints exitMark. A comment on its first
// line stays first, for a forced command to read.
func withExitMark(script string) string {
	if first, rest, _ := strings.Cut(script, "\n"); strings.HasPrefix(first, "#") {
		return first + "\n" + scriptOpening + rest + scriptClosing
	}
	return scriptOpening + script + scriptClosing
}

func (r runner) runOpenSSH(ctx context.Context, script string, captured *capture) (Output, error) {
	hops, err := r.route(ctx)
	if err != nil {
		return Output{}, err
	}
	args, err := r.pool.resolver.configArgs()
	if err != nil {
		return Output{}, badConfig(err)
	}
	ssh := append([]string{r.pool.resolver.ssh}, args...)
	argv := append(sshCommand(ssh, hops, watchOptions(ctx, hops.last())...), shellCommand)
	cmd := exec.Command(argv[0], argv[1:]...)
	shell := proxyShell()
	if len(hops) > 1 {
		shell = "/bin/sh" // which sshCommand quotes for
	}
	cmd.Env = append(os.Environ(), "SHELL="+shell)

	// Each ssh logs in to the first hop anew. Its first output shows that every login is done.
	permit := permit{hops: hops}
	var released sync.Once
	defer released.Do(func() { permit.release(false) })
	if err := permit.acquire(ctx, r.pool.hostLimiter(hops[:1]), r.pool.logins); err != nil {
		return Output{}, classify(failure{err: err, doing: connecting})
	}
	var loggedIn atomic.Bool
	cmd.Stdout = writerFunc(func(p []byte) (int, error) {
		loggedIn.Store(true)
		released.Do(func() { permit.release(true) })
		return len(p), nil
	})
	var out Output
	p, err := startProcess(cmd, withExitMark(script), captured)
	if err == nil {
		out, err = p.wait(ctx, leaveRunning)
	}
	if err == nil && out.ExitCode == sshFailed {
		if before, after, found := bytes.Cut(out.Stderr, []byte(exitMark)); found {
			out.Stderr = append(before, after...)
		} else {
			err = errSSHFailed
		}
	}
	if err == nil {
		return out, nil
	}
	r.pool.resolver.forget(hops)
	doing := waitingForSSH
	if loggedIn.Load() {
		doing = running
	}
	f := failure{err: err, doing: doing, said: tail(string(out.Stderr)), target: hops.last()}
	for _, jump := range hops.before() {
		if blames(f.said, jump) {
			f.target = jump
		}
	}
	if strings.Contains(f.said, "Permission denied (") {
		f.keys = r.pool.keyring(ctx, f.target) // ssh doesn't say which keys it skipped.
		f.keys.close()
	}
	if f.target != hops.last() {
		return Output{}, atJumpHost(f.target, classify(f))
	}
	return Output{}, classify(f)
}

// leaveRunning keeps an ssh that has run out of time, since it ends when its login on the host does.
func leaveRunning(p *process) error {
	ctx, ended := context.WithCancel(context.Background())
	hangUp := sync.OnceFunc(p.kill)
	go func() {
		<-p.exited
		hangUp() // A ProxyCommand may be left.
		ended()
	}()
	return &hangError{ended: ctx.Done(), hangUp: hangUp}
}

// watchOptions make an ssh that is left running end by itself, unless the host is there and hangs.
func watchOptions(ctx context.Context, t *target) (options []string) {
	deadline, limited := ctx.Deadline()
	if limited && t.ConnectTimeout == 0 {
		options = append(options, "-o", fmt.Sprint("ConnectTimeout=", int(time.Until(deadline).Seconds())+2))
	}
	// Keepalives make TCP notice a host that has gone. ssh also limits a login to the interval
	// times the count, so the count is high. A master would keep these in place of the user's own.
	if t.ControlPath == "" {
		options = append(options, "-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=100000")
	}
	return options
}

// blames reports whether ssh's messages say that t is the host that failed.
func blames(said string, t *target) bool {
	return slices.ContainsFunc([]string{
		"connect to host " + t.Host + " port " + t.Port + ":",
		"resolve hostname " + t.Host + ":",
		"is known for " + t.keyName() + " ",
		"ost key for " + t.keyName() + " ",
		t.User + "@" + t.Host + ": Permission denied",
	}, func(phrase string) bool { return strings.Contains(said, phrase) })
}

// sshCommand is the ssh command line for a route. ssh passes no options on to a
// ProxyJump, so each jump is spelt out as a ProxyCommand with its own.
func sshCommand(ssh []string, hops route, extra ...string) []string {
	t := hops.last()
	paths := func(all ...string) string {
		if len(all) == 0 {
			return os.DevNull
		}
		words := make([]string, len(all))
		for i, path := range all {
			words[i] = configPath(path)
		}
		return strings.Join(words, " ")
	}
	options := []string{
		"BatchMode=yes", "LogLevel=INFO", "RemoteCommand=none", "PermitLocalCommand=no",
		"ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no", "UpdateHostKeys=no",
		"UserKnownHostsFile=" + paths(t.KnownHosts...),
	}
	if t.AcceptNew {
		options = append(options, "StrictHostKeyChecking=accept-new")
	} else {
		options = append(options, "StrictHostKeyChecking=yes")
	}
	if t.ControlPath != "" {
		options = append(options, "ControlPath="+paths(t.ControlPath))
	} else {
		options = append(options, "ControlPath=none")
	}
	if t.KeyAlias != "" {
		options = append(options, "HostKeyAlias="+t.KeyAlias, "CheckHostIP=no")
	}
	for _, path := range t.Identities {
		options = append(options, "IdentityFile="+paths(path))
	}
	for _, path := range t.Certificates {
		options = append(options, "CertificateFile="+paths(path))
	}
	if len(hops) > 1 {
		jump := sshCommand(ssh, hops.before(), "-W", t.hostPort())
		options = append(options, "ProxyCommand="+strings.ReplaceAll(text.ShellWords(jump), "%", "%%"))
	}
	argv := slices.Concat(ssh, []string{"-T"}, extra)
	for _, option := range options {
		argv = append(argv, "-o", option)
	}
	return append(argv, t.Given.sshArgs()...)
}
