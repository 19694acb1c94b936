package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skeema/knownhosts"
)

// Options say how hosts are reached. An empty field means what ssh would use.
type Options struct {
	// ConfigFile is read in place of the user's and the system's, as with ssh -F.
	ConfigFile string
	// User is the login for addresses that name none, but not for jump hosts.
	User string
	// Key is a private key file, offered first, as with ssh -i.
	Key string
	// KnownHosts replaces the user's known_hosts files.
	KnownHosts string
	// OpenSSH runs the system's ssh for each script.
	OpenSSH bool
}

// Pin has a host's key checked under a name that outlasts its address.
type Pin struct {
	// Alias is the name in File, like ssh's HostKeyAlias.
	Alias string
	// File is a known_hosts file, made if need be. The first key seen for Alias
	// is added to it, and any other is refused from then on.
	File string
}

// Pool keeps one connection for each address. It is safe for concurrent use.
type Pool struct {
	resolver   *resolver
	knownHosts fileCache[*knownhosts.HostKeyDB]
	identities fileCache[identity]
	// trustMu orders additions to known_hosts files.
	trustMu sync.Mutex
	// patience is how long a kept connection may take to answer at all.
	patience time.Duration
	logins   *loginLimiter
	output   *budget

	ctx    context.Context // ends at Close
	cancel context.CancelFunc

	mu    sync.Mutex
	hosts map[runner]*link
	jumps map[string]*jumpHost // by route.id
	// hostLimiters has one for each sshd or ProxyCommand.
	hostLimiters map[string]*loginLimiter
	conns        map[*conn]struct{}
	hangs        map[*trackedRunner]hangs
}

// NewPool checks the files that options name, and connects to nothing. Its
// errors are *Error.
func NewPool(options Options) (*Pool, error) {
	me := currentAccount()
	if options.ConfigFile == "none" {
		options.ConfigFile = os.DevNull
	}
	for _, file := range []struct {
		path      *string
		what, key string
	}{
		{&options.ConfigFile, "ssh config", "ssh.config (or -F)"},
		{&options.Key, "SSH key", "ssh.key"},
		{&options.KnownHosts, "known_hosts file", "ssh.known_hosts"},
	} {
		if *file.path == "" {
			continue
		}
		*file.path = me.path(*file.path)
		var problem *fs.PathError
		if _, err := os.ReadFile(*file.path); errors.As(err, &problem) {
			return nil, &Error{
				Cause: fmt.Sprintf("can't read the %s %s: %v", file.what, *file.path, problem.Err),
				Fix:   fmt.Sprintf("Create it, let %s read it, or correct %s.", me.name, file.key),
				Err:   err,
			}
		}
	}
	if options.User != "" && !userSyntax.MatchString(options.User) {
		return nil, &Error{Cause: fmt.Sprintf("%q is not a user name", options.User), Fix: "Correct ssh.user, or set User in the ssh config."}
	}
	if options.Key != "" {
		if id := readIdentity(options.Key); id.public == nil && !id.encrypted {
			return nil, &Error{Cause: id.problem, Fix: "Point ssh.key at a private key; `ssh-keygen -t ed25519` makes one."}
		}
	}
	p := &Pool{
		resolver: newResolver(options, me), patience: 15 * time.Second, logins: newLoginLimiter(poolLogins, poolLease),
		hosts: map[runner]*link{}, jumps: map[string]*jumpHost{}, hostLimiters: map[string]*loginLimiter{}, conns: map[*conn]struct{}{},
		hangs: map[*trackedRunner]hangs{}, output: newBudget(maxHeld),
	}
	if options.OpenSSH && p.resolver.ssh == "" {
		return nil, &Error{Cause: "ssh.transport is openssh, but there is no ssh on PATH", Fix: "Install the OpenSSH client, or set ssh.transport to native."}
	}
	if options.ConfigFile != "" {
		if _, _, err := p.resolver.cached(address{}); err != nil {
			return nil, err
		}
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p, nil
}

// Runner returns the runner for "[user@]host[:port]". It connects on first use,
// and a bad address is reported then. Plain "localhost" runs without SSH, unless
// the ssh config gives it another HostName or Port.
//
// Keep the runner: it remembers the scripts that hung, so as not to pile up more.
func (p *Pool) Runner(address string) Runner { return p.PinnedRunner(address, Pin{}) }

// PinnedRunner is Runner for a host whose address changes, such as a cloud VM.
func (p *Pool) PinnedRunner(address string, pin Pin) Runner {
	return &trackedRunner{runner: runner{p, address, pin}}
}

// Forget closes the address's connection once its running scripts end. Its
// runners stay usable, and connect afresh.
func (p *Pool) Forget(address string) {
	var forgotten []*link
	p.mu.Lock()
	for r, l := range p.hosts {
		if r.address == address {
			forgotten = append(forgotten, l)
			delete(p.hosts, r)
		}
	}
	p.mu.Unlock()
	for _, l := range forgotten {
		l.abandon()
	}
	p.dropHangs(func(r *trackedRunner) bool { return r.address == address })
	p.clearBackoff()
}

// clearBackoff lets jump hosts that refused a login be tried again at once.
func (p *Pool) clearBackoff() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, jump := range p.jumps {
		for _, l := range jump.links {
			l.clearBackoff()
		}
	}
}

// Close ends every script and connection. Later runs fail.
func (p *Pool) Close() error {
	p.cancel()
	p.dropHangs(func(*trackedRunner) bool { return true })
	p.mu.Lock()
	conns := p.conns
	p.conns = nil
	p.mu.Unlock()
	for c := range conns {
		c.close()
	}
	return p.resolver.close()
}

// entry returns m[key] from one of the pool's maps, made on first use.
func entry[K comparable, V any](p *Pool, m map[K]V, key K, create func() V) V {
	p.mu.Lock()
	defer p.mu.Unlock()
	value, ok := m[key]
	if !ok {
		value = create()
		m[key] = value
	}
	return value
}

// within returns a context that also ends when the pool closes.
func (p *Pool) within(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	if p.ctx.Err() != nil {
		cancel()
	}
	stop := context.AfterFunc(p.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// trackedRunner is a runner with a record. Each caller has its own, so that a scheduler's
// hung command doesn't stop the probe of the same host.
type trackedRunner struct {
	runner
	// due is its share of the output budget.
	due atomic.Int64
}

func (r *trackedRunner) Run(ctx context.Context, script string) (Output, error) {
	if !r.pool.mayStart(r) {
		return Output{}, errStillHanging
	}
	began := time.Now()
	captured := r.pool.output.capture(script, int(r.due.Load()))
	defer captured.release()
	out, err := r.run(ctx, script, captured)
	cameToAnEnd := err == nil || errors.Is(err, errCrowdedOut)
	r.due.Store(int64(captured.nextDue(cameToAnEnd)))
	if hang, ok := errors.AsType[*hangError](err); ok {
		hang.began, hang.timedOut = began, time.Now()
		r.pool.addHang(r, hang)
	} else if cameToAnEnd {
		r.pool.dropHangs(func(other *trackedRunner) bool { return other == r })
	}
	return out, err
}

// runner holds no state, so that it outlives Forget.
type runner struct {
	pool    *Pool
	address string
	pin     Pin
}

func (r runner) run(ctx context.Context, script string, captured *capture) (Output, error) {
	ctx, done := r.pool.within(ctx)
	defer done()
	if err := ctx.Err(); err != nil {
		return Output{}, classify(failure{err: err, doing: connecting})
	}
	local, err := r.isLocal(ctx)
	if err != nil {
		return Output{}, err
	}
	if local {
		return runLocal(ctx, script, captured)
	}
	run := r.runNative
	if r.pool.resolver.options.OpenSSH {
		run = r.runOpenSSH
	}
	out, err := run(ctx, script, captured)
	if err == nil {
		err = shellRefusal(out)
	}
	if err != nil {
		return Output{}, err
	}
	return out, nil
}

func (r runner) isLocal(ctx context.Context) (bool, error) {
	if r.address != "localhost" {
		return false, nil
	}
	t, err := r.pool.resolver.resolve(ctx, address{host: r.address})
	return err == nil && t.Host == "localhost" && t.Port == "22", err
}

// route resolves the runner's address and applies its pin.
func (r runner) route(ctx context.Context) (route, error) {
	a, err := parseAddress(r.address)
	if err != nil {
		return nil, err
	}
	hops, err := r.pool.resolver.route(ctx, a)
	if err != nil || r.pin == (Pin{}) {
		return hops, err
	}
	if !aliasSyntax.MatchString(r.pin.Alias) || r.pin.File == "" {
		return nil, &Error{
			Cause: fmt.Sprintf("its host key can't be kept as %q in %q", r.pin.Alias, r.pin.File),
			Fix:   `Name a file, and use only letters, digits and "_./+-" in the alias.`,
		}
	}
	pinned := *hops.last()
	pinned.KeyAlias, pinned.AcceptNew, pinned.HashKnownHosts = strings.ToLower(r.pin.Alias), true, false
	pinned.KnownHosts, pinned.GlobalKnownHosts = []string{r.pool.resolver.me.path(r.pin.File)}, nil
	pinned.ControlPath = "" // A master for this address may lead to another machine.
	_ = os.MkdirAll(filepath.Dir(pinned.KnownHosts[0]), 0o700)
	return append(hops.before(), &pinned), nil
}
