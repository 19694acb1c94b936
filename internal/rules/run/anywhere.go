package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/line"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// ErrNoHostLeft ends a run that has declined every host that could meet it.
var ErrNoHostLeft = errors.New("no other host has the GPUs that this run asks for")

// resolveAnywhere makes a run whose client logs in to whichever host it is given.
func (spec Spec) resolveAnywhere(tx *rules.Tx) (*run, error) {
	s, err := spec.selector(tx)
	switch {
	case err != nil:
		return nil, err
	case s.Shared:
		return nil, errors.New("a shared GPU can't be held for you. Leave out `shared`")
	case !line.Possible(s, tx.Hosts()):
		return nil, fmt.Errorf("you asked for %s, and none of the bot's hosts has that. `gpubot status` shows what they have", s)
	case !line.Possible(s, unscheduled(tx)):
		return nil, fmt.Errorf("you asked for %s, which only a scheduler has, so submit a job instead: `gpubot free` gives the line", s)
	}
	return &run{Name: text.Line(cmp.Or(spec.Name, "command"), maxClientText), Selector: s, Anywhere: true}, nil
}

func unscheduled(tx *rules.Tx) []*fleet.Host {
	return slices.DeleteFunc(slices.Clone(tx.Hosts()), (*fleet.Host).Scheduled)
}

// Decline hears that a run's command can't be started on the host that it was last given.
// The run keeps its place, for the other hosts. Saying it again changes nothing.
func (rs *Runs) Decline(tx *rules.Tx, p *people.Person, id string) (State, error) {
	r := rs.hear(tx, p, id)
	switch {
	case r == nil:
		return State{}, ErrEnded
	case !r.Anywhere || r.Host == "" || !r.Started.IsZero():
		return State{}, errors.New("only a run that may go anywhere can decline a host, after its grant and before it starts")
	}
	declined := selector.Place{Name: r.Host}
	if !slices.Contains(r.Selector.NotPlaces, declined) {
		r.Selector = r.Selector.WithPlaces(r.Selector.Places, append(slices.Clone(r.Selector.NotPlaces), declined))
	}
	if !line.Possible(r.Selector, unscheduled(tx)) {
		rs.end(tx, r)
		return State{}, ErrNoHostLeft
	}
	r.Granted, r.GPUs = "", nil
	rs.runs.Put(r.Key, r)
	rs.line.Narrow(tx, r.Request, r.Selector)
	return State{Selector: r.Selector}, nil
}

// where is the place that a waiting run waits for.
func (r *run) where() string {
	if r.Anywhere {
		return r.Selector.String()
	}
	return r.Host
}
