package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"gpubot/internal/text"
)

// Failed logins get a client banned (fail2ban, sshd's PerSourcePenalties).
const (
	refusedLoginWait = 10 * time.Minute
	refusedKeyWait   = time.Minute
)

// maxQuoted is how much of a host's or a program's own words an error repeats.
const maxQuoted = 300

// step completes "timed out while …".
type step string

const (
	resolving      step = "reading the ssh config"
	connecting     step = "connecting"
	loggingIn      step = "logging in"
	authenticating step = "authenticating"
	queueing       step = "waiting behind other commands"
	starting       step = "opening a session"
	running        step = "running the command"
	waitingForSSH  step = "waiting for ssh"
)

// failure is all that is known about what went wrong, on any transport.
type failure struct {
	err    error
	doing  step
	target *target // nil if not resolved yet
	// said is the standard error of ssh or a ProxyCommand. banner is from the host.
	said, banner string
	keys         *keyring
	// wantsMore is set when the host wants something other than a key.
	wantsMore bool
}

// accountRefusals are what hosts print when the key is good but the account may
// not run commands.
var accountRefusals = []struct{ phrase, cause, fix string }{
	{"Access denied by pam_slurm_adopt", slurmOnlyCause, slurmOnlyFix},
	{"Access denied: user ", slurmOnlyCause, slurmOnlyFix}, // pam_slurm
	{"This account is currently not available", "the account's shell is nologin", "Give the account a shell on the host: `usermod -s /bin/sh USER`."},
	{"This service allows sftp connections only", "the account may only use SFTP", "Log in as an account that may run commands (ssh.user)."},
	{"Password change required but no TTY", "the account's password has expired", "Log in once with ssh and change it."},
	{"Your account has expired", "the account has expired", "Ask the host's admin to renew it."},
}

const (
	slurmOnlyCause = "it admits only users with a Slurm job on it"
	slurmOnlyFix   = "List the cluster under `slurm:` instead of its nodes under `hosts:`, or ask its admins to exempt the account from pam_slurm_adopt."
)

func accountRefusal(said string, err error) *Error {
	for _, r := range accountRefusals {
		if strings.Contains("\n"+said, "\n"+r.phrase) {
			return &Error{Cause: r.cause, Fix: r.fix, Wait: refusedLoginWait, Err: err}
		}
	}
	return nil
}

// shellRefusal returns an error if out is a host's refusal to start the shell.
func shellRefusal(out Output) error {
	if out.ExitCode == 0 || len(out.Stdout)+len(out.Stderr) > 1024 {
		return nil
	}
	if e := accountRefusal(string(out.Stdout)+"\n"+string(out.Stderr), nil); e != nil {
		return e
	}
	return nil
}

var (
	fingerprintSaid = text.NewPattern(`SHA256:[A-Za-z0-9+/]+`)
	offendingSaid   = text.NewPattern(`Offending \S+ key in (.+):\d+`)
	methodsSaid     = text.NewPattern(`Permission denied \((.*)\)`)
)

// classify explains a failure. It goes by wording, since ssh gives nothing else,
// and neither do jump hosts nor most of x/crypto/ssh.
func classify(f failure) *Error {
	if explained, ok := errors.AsType[*Error](f.err); ok {
		return explained
	}
	if refusedKey, ok := errors.AsType[*hostKeyError](f.err); ok {
		return refusedKey.explain()
	}
	if e := accountRefusal(f.banner+"\n"+f.said, f.err); e != nil {
		return e
	}
	t := cmp.Or(f.target, &target{Given: address{host: "HOST"}})
	heard := strings.ToLower(f.err.Error() + "\n" + f.said)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(heard, phrase) })
	}
	is := func(cause, fix string) *Error { return &Error{Cause: cause, Fix: fix, Err: f.err} }
	try := fmt.Sprintf("Try `%s` as the account that runs gpubot.", t.byHand("-v"))
	const isItOn = "Check that it is on, and whether it takes a VPN or a ProxyJump to reach it."

	switch {
	case errors.Is(f.err, context.Canceled):
		return is("stopped while "+string(f.doing), "Try again.")
	case errors.Is(f.err, errTooMuch):
		return is(fmt.Sprintf("it printed more than %d MiB", MaxOutput>>20), "Look for something in the account's shell start-up files that prints without end.")
	case errors.Is(f.err, errCrowdedOut):
		return is(fmt.Sprintf("its answer was dropped, since the hosts together were printing more than %d MiB", maxHeld>>20),
			"If this lasts, look for other hosts that print without end.")
	case errors.Is(f.err, context.DeadlineExceeded) && f.doing == authenticating:
		return is("timed out while "+string(f.doing), "Look for a dead home folder or directory service on it; if it is only slow, raise ssh.timeout.")
	case errors.Is(f.err, errKilled):
		return is("the command was killed", "Check whether the host is out of memory or shutting down.")
	case errors.Is(f.err, context.DeadlineExceeded) && f.doing == running:
		return is("timed out while "+string(f.doing), "Look for a hung nvidia-smi or file system on it; if it is only slow, raise ssh.timeout.")

	// These come first, since ssh also prints banners, which may say anything.
	case says("revoked host key"):
		return revokedKey(f.err)
	case says("identification has changed"):
		file := t.keyFile()
		if m := offendingSaid.FindStringSubmatch(f.said); m != nil {
			file = m[1]
		}
		return changedKey(f.err, fingerprintSaid.FindString(f.said), file, t.keyName())
	case says("host key verification failed"):
		return unknownKey(f.err, "", t)
	case says("unable to authenticate", "permission denied (", "too many authentication failures"):
		return refusedLogin(f, t, says("too many authentication failures"))

	case errors.As(f.err, new(*net.DNSError)), says("could not resolve hostname", "name or service not known"),
		says("failure in name resolution", "no address associated", "nodename nor servname"):
		return is("its name doesn't resolve", "Check the spelling, use the full name, or give it a HostName in the ssh config.")
	case errors.Is(f.err, context.DeadlineExceeded), says("timed out", "i/o timeout"):
		return is("timed out while "+string(f.doing), isItOn+" If it is only slow, raise ssh.timeout.")
	case says("connection refused"):
		return is("it refused the connection on port "+t.Port, "Check that sshd runs there, on that port.")
	case says("no route to host", "network is unreachable", "host is down"):
		return is("there is no route to it", isItOn)
	case says("administratively prohibited"):
		return is("its jump host won't forward connections to it",
			"Allow that on the jump host: AllowTcpForwarding and PermitOpen in sshd_config, and port-forwarding in authorized_keys.")
	case says("no common algorithm", "unable to negotiate"):
		return is("it shares no SSH algorithm with gpubot", "Update its sshd, or set ssh.transport to openssh and allow the algorithm in the ssh config.")
	case says("overflow reading version string", ": invalid format") && says("version string", "banner exchange"):
		return is("what answers on port "+t.Port+" doesn't speak SSH", "Check the port.")
	case says("too many open files"):
		return is("gpubot has too many files open", "Raise the limit (`ulimit -n`, or LimitNOFILE in the systemd unit) above the number of hosts.")
	case f.doing == starting && says("rejected"), says("channel 0: open failed: connect failed: open failed"):
		return is("it refused to open a session", "Check MaxSessions in its sshd_config.")
	case errors.Is(f.err, errJumpLost):
		return is("the connection to its jump host was lost", "Check whether the jump host is restarting.")
	case t.Proxy != "" && f.proxySaid() != "":
		return is("its ProxyCommand failed: "+f.proxySaid(), try)
	case f.doing == loggingIn && says("eof", "reset by peer", "broken pipe", "closed pipe"), says("exchange_identification"):
		return is("it closed the connection before the login", "It may be overloaded or starting, or may have banned this machine (fail2ban, MaxStartups). "+try)
	case f.target != nil && (f.doing == starting || f.doing == running), says("closed by remote host", "broken pipe", "reset by peer"):
		return is("the connection was lost", "Check whether it is restarting or the network is down.")
	case f.said != "":
		return is("ssh failed: "+text.LastLine(f.said, maxQuoted), try)
	}
	return is(fmt.Sprintf("failed while %s: %s", f.doing, text.Line(f.err.Error(), maxQuoted)), try)
}

// proxySaid returns the last words of a ProxyCommand that ended before the login.
func (f failure) proxySaid() string {
	before, _, found := strings.Cut(f.said, "kex_exchange_identification")
	if found || f.doing == loggingIn {
		return text.LastLine(before, maxQuoted)
	}
	return ""
}

func refusedLogin(f failure, t *target, tooMany bool) *Error {
	if m := methodsSaid.FindStringSubmatch(f.said); m != nil {
		f.wantsMore = !strings.Contains(m[1], "publickey")
	}
	e := &Error{
		Cause: "it refused the login as " + t.User,
		Fix:   "Add gpubot's public key to that account's ~/.ssh/authorized_keys (ssh-copy-id does it), or correct ssh.user or ssh.key.",
		Err:   f.err,
	}
	switch {
	case f.wantsMore:
		e.Cause = "it wants a password, a second factor or Kerberos"
		e.Fix = "Set ssh.transport to openssh, and keep a Kerberos ticket or a ControlMaster connection open."
	case tooMany:
		e.Cause = "it hung up after too many keys were tried"
		e.Fix = "Name the right key in ssh.key, or with IdentityFile and IdentitiesOnly in the ssh config."
	case f.keys != nil && len(f.keys.signers) == 0:
		e = f.keys.missing(f.err)
	case f.keys != nil:
		f.keys.annotate(e)
	}
	e.Wait = refusedLoginWait
	return e
}

func unknownKey(err error, fingerprint string, t *target) *Error {
	return &Error{
		Cause: strings.TrimSpace("its host key "+fingerprint) + " is not in known_hosts",
		Fix: fmt.Sprintf("As the account that runs gpubot, run `%s`, check the fingerprint and answer yes.",
			t.byHand("-o", "UserKnownHostsFile="+configPath(t.keyFile()), "-o", "StrictHostKeyChecking=ask")),
		Wait: refusedKeyWait, Err: err,
	}
}

func changedKey(err error, fingerprint, file, name string) *Error {
	return &Error{
		Cause: "its host key has changed",
		Fix: fmt.Sprintf("Someone may be intercepting the connection. If its admin confirms the new key %s, run `%s`, then accept the new key.",
			fingerprint, text.ShellWords([]string{"ssh-keygen", "-f", file, "-R", name})),
		Wait: refusedKeyWait, Err: err,
	}
}

func revokedKey(err error) *Error {
	return &Error{
		Cause: "its host key is marked as revoked in known_hosts",
		Fix:   "Ask its admin to give it a new host key.",
		Wait:  refusedLoginWait, Err: err,
	}
}

// atJumpHost says that err is about a jump host, not the host behind it.
func atJumpHost(jump *target, err error) *Error {
	e := *classify(failure{err: err})
	if !strings.HasPrefix(e.Cause, "jump host ") {
		e.Cause = "jump host " + jump.Given.host + ": " + e.Cause
	}
	return &e
}

// byHand is the ssh command with which a person reaches the same host.
func (t *target) byHand(options ...string) string {
	words := []string{"ssh"}
	if t.ConfigFile != "" {
		words = append(words, "-F", t.ConfigFile)
	}
	words = slices.Concat(words, options, t.Given.sshArgs(), []string{"true"})
	return text.ShellWords(slices.DeleteFunc(words, func(word string) bool { return word == "--" }))
}

// configPath quotes a path for an ssh option, if it needs it.
func configPath(path string) string {
	path = strings.ReplaceAll(path, "%", "%%")
	if text.ShellQuote(path) == path {
		return path
	}
	return configWord(path)
}

// tail keeps the end of a text, where the reason for a failure is.
func tail(s string) string { return s[max(0, len(s)-4096):] }
