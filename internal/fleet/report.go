// Package fleet models hosts, their GPUs and what runs on them, and judges
// which GPUs are free. It does no I/O and never reads the clock.
package fleet

import (
	"cmp"
	"errors"
	"time"
)

// SourceKind names a way of observing hosts.
type SourceKind string

// The kinds of source.
const (
	SSH        SourceKind = "ssh"
	Slurm      SourceKind = "slurm"
	GridEngine SourceKind = "gridengine"
	Azure      SourceKind = "azure"
	Prometheus SourceKind = "prometheus"
)

// Source is one thing that is polled: a host over SSH, a cluster, a subscription.
type Source struct {
	Kind SourceKind `json:"kind"`
	Name string     `json:"name"`
}

func (s Source) String() string { return string(s.Kind) + ":" + s.Name }

// Schedules reports whether the source hands out its hosts' GPUs.
func (s Source) Schedules() bool { return s.Kind == Slurm || s.Kind == GridEngine }

// Poll is the outcome of asking one source once. It is complete: a host that
// the source reported before and leaves out now is gone from that source.
type Poll struct {
	Source Source
	// At is when the poll began, so nothing in it is older. Ended may be zero, for the same instant.
	At, Ended time.Time
	// Every is the source's interval, and Timeout the longest that a poll may take.
	// These alone say when this poll goes stale, however long it took.
	Every, Timeout time.Duration
	// Delay is how much later than Every the next poll will begin, after a slow or a failed one.
	Delay time.Duration
	// Took is how long this one took, in real time.
	Took    time.Duration
	Reports []Report
	// Problem is set when the poll failed. It applies to all the source's hosts.
	Problem *Problem
}

// Gap is the time from the start of this poll to the start of the next.
func (p *Poll) Gap() time.Duration { return p.Every + p.Delay }

// Grace is how late the next answer may be before it is overdue. It is one interval,
// unless that is too short for the ordinary ups and downs of a connection.
func (p *Poll) Grace() time.Duration { return max(p.Every, p.Timeout/3) }

func (p *Poll) overdueAt() time.Time { return cmp.Or(p.Ended, p.At).Add(p.Every + p.Grace()) }

func (p *Poll) expires() time.Time { return p.At.Add(3*p.Every + p.Timeout) }

// Report is one source's observation of one host. Exactly one of the pointers is set.
type Report struct {
	Host    string
	Machine *Machine
	Node    *Node
	VM      *VM
	// Problem is set when the source answered but can't vouch for this host.
	Problem *Problem
}

// Problem is a failure in words for the people who use the host.
type Problem struct {
	// Cause is a lower-case clause with no full stop: "the connection was refused".
	Cause string
	// Fix is one or more sentences that say what to do.
	Fix string
}

func (p *Problem) Error() string {
	if p.Fix == "" {
		return p.Cause
	}
	return p.Cause + ". " + p.Fix
}

// ProblemOf explains err. An error with a Remedy method supplies its own fix.
func ProblemOf(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	p := &Problem{Cause: err.Error()}
	var r interface{ Remedy() string }
	if errors.As(err, &r) {
		p.Fix = r.Remedy()
	}
	return p
}
