package line

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
)

// Request is a place in line. Requests are served in order of rank. Its JSON form is stored.
//
// A request is in one of three states:
//   - waiting: neither Offer nor GatherOn is set.
//   - gathering: GatherOn is set, and that host's GPUs are kept for it as they free.
//   - offered: Offer is set. An offer that is passed, lapses or never arrives leaves the
//     request waiting again, with that host in Declined.
//
// It leaves the line when it is met or cancelled, at Until, or after too many Lapses.
type Request struct {
	ID       int64             `json:"id"`
	Person   string            `json:"person"`
	Selector selector.Selector `json:"selector"`
	Made     time.Time         `json:"made"`
	Until    time.Time         `json:"until"`
	// JoinedAs is its position on joining.
	JoinedAs int `json:"joined_as,omitempty"`
	// Channel is told of the first offer, and then cleared.
	Channel message.Address `json:"channel,omitzero"`
	// Offer is the open offer's ID, if there is one.
	Offer int64 `json:"offer,omitempty"`
	// Unattended is set for a program that waits on its person's behalf.
	Unattended bool `json:"unattended,omitempty"`
	// Served is set once it has had an offer.
	Served bool `json:"served,omitempty"`
	// Later is set while it follows another of its person's requests. Turn, if set, stands
	// for ID in the order of the line.
	Later bool  `json:"later,omitempty"`
	Turn  int64 `json:"turn,omitempty"`
	// Heard is when its person last asked again or passed. Ignored is when an offer has lapsed since.
	Heard   time.Time `json:"heard,omitzero"`
	Ignored time.Time `json:"ignored,omitzero"`

	Lapses    int       `json:"lapses,omitempty"`
	LastLapse time.Time `json:"last_lapse,omitzero"`
	// AsleepUntil is the end of the quiet hours in which an offer lapsed. Until
	// then each offer silently replaces the message of the one before, Unread.
	AsleepUntil time.Time `json:"asleep_until,omitzero"`
	Unread      int64     `json:"unread,omitempty"`
	// Declined is by host name.
	Declined map[string]Decline `json:"declined,omitempty"`

	// GatherOn is the host whose GPUs are kept for it until GatherEnd. After
	// that, GatherEnd is when the last try failed.
	GatherOn  string    `json:"gather_on,omitempty"`
	GatherEnd time.Time `json:"gather_end,omitzero"`
}

// Decline keeps a host's GPUs from being offered to a request again at once.
// It covers the GPUs that have stayed free since At.
type Decline struct {
	At time.Time `json:"at"`
	// Missed is set when the offer never arrived.
	Missed bool `json:"missed,omitempty"`
}

// Holding is some GPUs of one host, promised to one person.
type Holding struct {
	ID     int64  `json:"id"`
	Person string `json:"person"`
	Host   string `json:"host"`
	// GPUs are keys, and Name is what the person was told: "thunderlane:0,1".
	GPUs []string  `json:"gpus"`
	Name string    `json:"name"`
	Made time.Time `json:"made"`
	// Until is zero for an offer that hasn't been delivered.
	Until time.Time `json:"until,omitzero"`
	// ByIndex is set if the line to paste gave the GPUs' indices, and not their UUIDs.
	ByIndex bool `json:"by_index,omitempty"`
	// Renames counts the times that the GPUs have got a new Name.
	Renames int `json:"renames,omitempty"`
}

// Offer holds GPUs for the request whose turn it is. Its JSON form is stored.
//
// It is undelivered while Until is zero, and delivered from then on. It ends when it is
// claimed, used or passed, when someone else starts on its GPUs, or at the first poll after Until.
type Offer struct {
	Holding
	Request int64 `json:"request"`
	// NoticeOnly is set for news that holds nothing: of a scheduler's GPUs, or of room
	// on a shared one. Its delivery ends the request.
	NoticeOnly bool `json:"open,omitempty"`
}

// Claim tells others that someone is about to use some GPUs. It locks nothing.
// Its JSON form is stored.
type Claim struct {
	Holding
	// Used is when each GPU, by its key, was last seen in use or couldn't be used.
	Used map[string]time.Time `json:"used"`
	// Warned is set once its person has heard that someone else is on it.
	Warned bool `json:"warned,omitempty"`
	// Unattended is set for a running program's claim, which lasts until the program ends it.
	Unattended bool `json:"unattended,omitempty"`
}

func (r *Request) ref() string { return rules.Ref("request", r.ID) }

// Ref is that of the offer's buttons.
func (o *Offer) Ref() string { return o.buttonRef(offerKind) }
func (c *Claim) ref() string { return c.buttonRef(claimKind) }

// key is that of the offer's message.
func (o *Offer) key() string { return rules.Ref(offerKind, o.ID) }

// ignoredFreeGPUs reports whether GPUs that a request let lapse are still there for the
// taking. Its person is then away, not waiting, and nobody is hurried for them.
func (r *Request) ignoredFreeGPUs(tx *rules.Tx) bool {
	for name := range r.Declined {
		if h := tx.Host(name); h != nil && r.Selector.Pick(h, r.Selector.Usable) != nil {
			return true
		}
	}
	return false
}

// wants reports whether any of some GPUs of h would help to meet the request.
func (r *Request) wants(h *fleet.Host, gpus ...*fleet.GPU) bool {
	s := &r.Selector
	if !s.Covers(h) || !slices.ContainsFunc(gpus, func(g *fleet.GPU) bool { return s.Fits(h, g) }) {
		return false
	}
	return s.Need() == 1 || s.Has(h, selector.AnyState)
}

// gpus finds the held GPUs on their host, which may be nil. Some may have gone.
func (o *Holding) gpus(h *fleet.Host) []*fleet.GPU {
	var gpus []*fleet.GPU
	for _, key := range o.GPUs {
		if g := h.GPU(key); g != nil {
			gpus = append(gpus, g)
		}
	}
	return gpus
}

// meantBy reports whether a selector could mean these GPUs.
func (o *Holding) meantBy(tx *rules.Tx, s selector.Selector) bool {
	h := tx.Host(o.Host)
	return s.Words() == "" || slices.ContainsFunc(o.gpus(h), func(g *fleet.GPU) bool { return s.Fits(h, g) })
}

// hold describes the holding as a hold. It stays in force until the line ends it,
// which may be a poll or so after its time is up.
func (o *Holding) hold(tx *rules.Tx, kind fleet.HoldKind, reason string) fleet.Hold {
	until := cmp.Or(o.Until, tx.Now.Add(tx.Config.Notify.Hold))
	if nextPoll := tx.Now.Add(tx.Config.Poll); until.Before(nextPoll) {
		until = nextPoll
	}
	return fleet.Hold{Kind: kind, ID: o.ID, Person: o.Person, GPUs: o.GPUs, Until: until, Reason: reason + tx.People.Name(o.Person)}
}

// only returns the GPUs that pass a test, as a new slice.
func only(gpus []*fleet.GPU, test func(*fleet.GPU) bool) []*fleet.GPU {
	return slices.DeleteFunc(slices.Clone(gpus), func(g *fleet.GPU) bool { return !test(g) })
}

func without(gpus, others []*fleet.GPU) []*fleet.GPU {
	if len(others) == 0 {
		return gpus
	}
	return only(gpus, func(g *fleet.GPU) bool { return !slices.Contains(others, g) })
}

// IsRequestRef reports whether a button's Ref is that of a place in line.
func IsRequestRef(ref string) bool { return strings.HasPrefix(ref, "request/") }

// Selector names the held GPUs as they are numbered now.
func (o *Holding) Selector(tx *rules.Tx) (s selector.Selector) {
	for _, g := range o.gpus(tx.Host(o.Host)) {
		s.Places = append(s.Places, selector.Place{Name: o.Host, GPU: g.Label})
	}
	return s
}
