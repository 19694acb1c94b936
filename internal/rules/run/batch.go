package run

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

const (
	// MaxBatchName is the longest name of a batch, in characters.
	MaxBatchName = 60
	// gather is how long a new batch's message waits for the rest of a shell loop to join.
	gather = 3 * time.Second
	// editEvery is the least time between edits of that message.
	editEvery = 10 * time.Second
	// linger is how long a batch waits for another run after its last has ended, as xargs starts the next only then.
	linger = 10 * time.Second
	// slowLoop is the longest pause between runs that is taken for a loop's, and not for a person's.
	slowLoop = 2 * time.Minute
	// failuresKept is how many of a batch's failures are known by number. The rest are counted.
	failuresKept = 100
)

// batch is a person's runs with one name, which are told of together. Its JSON form is stored.
type batch struct {
	ID     int64     `json:"id"`
	Person string    `json:"person"`
	Name   string    `json:"name"`
	Began  time.Time `json:"began"`
	// Size is how many runs have joined, and so the number of the latest.
	Size      int       `json:"size"`
	Succeeded int       `json:"succeeded,omitempty"`
	Failed    int       `json:"failed,omitempty"`
	Failures  []failure `json:"failures,omitempty"`
	// CutOff are the numbers of those whose client lost its connection, and so can't say how they ended.
	CutOff []int `json:"cut_off,omitempty"`

	// Drained is since when no run has waited or run. After Linger more, its owner is told and it is Closed.
	Drained time.Time     `json:"drained,omitzero"`
	Linger  time.Duration `json:"linger"`
	Closed  bool          `json:"closed,omitempty"`

	// Shown is what its message last said, and ShownAt when. Sending is set until that has left the outbox.
	Shown   string    `json:"shown,omitempty"`
	ShownAt time.Time `json:"shown_at,omitzero"`
	Sending bool      `json:"sending,omitempty"`
}

// failure is a run that ended with a status other than 0. Its JSON form is stored.
type failure struct {
	Number   int           `json:"number"`
	Name     string        `json:"name"`
	Where    string        `json:"where"`
	ExitCode int           `json:"exit_code"`
	Took     time.Duration `json:"took"`
}

// batching is the rule's batches, and the ways to find their runs.
type batching struct {
	batches   record.Table[int64, batch]
	batchesOf record.Index[int64, batch]
	// members has each run of a batch under the ids of its batch, its request and its claim.
	members record.Index[string, run]
}

// openBatches also has the line leave the batches' requests and claims to this rule to show.
func (rs *Runs) openBatches(set *record.Set) {
	rs.batches = record.Open[int64, batch](set, "batch")
	rs.batchesOf = rs.batches.IndexBy(func(b *batch) string { return b.Person })
	rs.members = rs.runs.Index(func(r *run) (labels []string) {
		for _, id := range []int64{r.Batch, r.Request, r.Claim} {
			if r.Batch != 0 && id != 0 {
				labels = append(labels, label(id))
			}
		}
		return labels
	})
	rs.line.BatchOf = func(id int64) string {
		for r := range rs.members.All(label(id)) {
			if b := rs.batches.Get(r.Batch); b != nil {
				return b.Name
			}
		}
		return ""
	}
}

func label(id int64) string { return strconv.FormatInt(id, 10) }

// joinBatch gives a new run its number in the batch with a name, unless that is empty.
func (rs *Runs) joinBatch(tx *rules.Tx, r *run, name string) {
	name = text.Line(name, MaxBatchName)
	if name == "" {
		return
	}
	var b *batch
	namesakes := rs.batchesOf.Where(r.Person, func(b *batch) bool { return strings.EqualFold(b.Name, name) })
	if len(namesakes) > 0 {
		b = namesakes[len(namesakes)-1]
	}
	if b == nil || b.Closed {
		b = &batch{ID: tx.NextID(), Person: r.Person, Name: name, Began: tx.Now, Linger: lingerAfter(b, tx.Now)}
	}
	b.Size++
	b.Drained = time.Time{}
	rs.batches.Put(b.ID, b)
	r.Batch, r.Number = b.ID, b.Size
	rs.runs.Put(r.Key, r)
}

// lingerAfter is the Linger of a batch that follows one of the same name, which may be nil.
// A loop that pauses between its runs would otherwise make a batch of each.
func lingerAfter(earlier *batch, now time.Time) time.Duration {
	if earlier == nil || now.Sub(earlier.Drained) > slowLoop {
		return linger
	}
	return max(linger, 2*now.Sub(earlier.Drained))
}

// tell sends news of a run to its owner, unless its batch's messages cover that.
func (rs *Runs) tell(tx *rules.Tx, r *run, item message.Item) {
	if rs.batches.Get(r.Batch) == nil {
		tx.Tell(tx.People.Person(r.Person), item)
	}
}

// countExit adds how a run ended to its batch, if it has one.
func (rs *Runs) countExit(r *run, exitCode int, took time.Duration) {
	b := rs.batches.Get(r.Batch)
	if b == nil {
		return
	}
	switch {
	case exitCode == 0:
		b.Succeeded++
	case exitCode < 0:
		b.CutOff = append(b.CutOff, r.Number)
	default:
		b.Failed++
	}
	if exitCode > 0 && len(b.Failures) < failuresKept {
		b.Failures = append(b.Failures, failure{Number: r.Number, Name: r.Name, Where: r.Granted, ExitCode: exitCode, Took: took})
		slices.SortFunc(b.Failures, func(x, y failure) int { return cmp.Compare(x.Number, y.Number) })
	}
	b.Drained, b.Closed = time.Time{}, false // it may be a run that was given up on
	rs.batches.Put(b.ID, b)
}

// progress is a batch with its runs that haven't ended.
type progress struct {
	*batch
	waiting, running, lost []*run
}

func (rs *Runs) progress(b *batch) progress {
	p := progress{batch: b}
	for r := range rs.members.All(label(b.ID)) {
		switch {
		case !r.Lost.IsZero():
			p.lost = append(p.lost, r)
		case !r.Started.IsZero():
			p.running = append(p.running, r)
		case rs.line.Has(r.Request):
			p.waiting = append(p.waiting, r)
		}
	}
	return p
}

func (p progress) active() bool { return len(p.waiting)+len(p.running) > 0 }

// tickBatch keeps a batch's message up to date, and ends the batch once its runs have.
func (rs *Runs) tickBatch(tx *rules.Tx, b *batch) {
	p := rs.progress(b)
	switch {
	case p.active() && !b.Drained.IsZero():
		b.Drained, b.Closed = time.Time{}, false // a silent client has come back
		rs.batches.Put(b.ID, b)
	case !p.active() && b.Drained.IsZero():
		b.Drained = tx.Now
		rs.batches.Put(b.ID, b)
	}
	drainedFor := tx.Now.Sub(b.Drained).Abs()
	switch {
	case b.Closed:
		if drainedFor > slowLoop && len(rs.members.Get(label(b.ID))) == 0 {
			rs.batches.Delete(b.ID)
		}
	case !p.active() && drainedFor >= b.Linger:
		rs.closeBatch(tx, p)
	case b.Shown == "":
		if p.active() && tx.Now.Sub(b.Began).Abs() >= gather {
			rs.show(tx, p)
		}
	case !b.Sending && tx.Now.Sub(b.ShownAt).Abs() >= editEvery:
		rs.show(tx, p)
	}
}

func (rs *Runs) closeBatch(tx *rules.Tx, p progress) {
	p.Closed = true
	rs.batches.Put(p.ID, p.batch)
	if p.Shown != "" {
		rs.show(tx, p)
	}
	tx.Tell(tx.People.Person(p.Person), message.Item{Reason: "batch ended", Message: p.summary()})
}

const batchKind = "batch"

// show sends or edits a batch's message, if it would say something new.
func (rs *Runs) show(tx *rules.Tx, p progress) {
	m := p.report()
	shown := m.Plain()
	if shown == p.Shown {
		return
	}
	key := rules.Ref(batchKind, p.ID)
	item := message.Item{Reason: "batch", Message: m, Key: key, Condition: message.Condition{Kind: batchKind, ID: p.ID}}
	if p.Shown != "" {
		item.Replaces, item.EditOnly = key, true
	}
	tx.Tell(tx.People.Person(p.Person), item)
	p.Shown, p.ShownAt, p.Sending = shown, tx.Now, true
	rs.batches.Put(p.ID, p.batch)
}

// batchGuard lets a batch make its next edit only once the last has gone, so that none pile up while a platform is down.
func (rs *Runs) batchGuard() rules.SendGuard {
	return rules.SendGuard{
		StillTrue: func(*rules.Tx, int64) rules.SendDecision { return rules.Send },
		OnDelivery: func(_ *rules.Tx, id int64, _ message.Delivery) {
			if b := rs.batches.Get(id); b != nil {
				b.Sending = false
				rs.batches.Put(id, b)
			}
		},
	}
}

// going returns the person's batches that have a run waiting or running.
func (rs *Runs) going(person *people.Person) (going []progress) {
	for b := range rs.batchesOf.All(person.ID) {
		if p := rs.progress(b); p.active() {
			going = append(going, p)
		}
	}
	return going
}

// BatchNames lists the person's batches, for `cancel NAME`.
func (rs *Runs) BatchNames(person *people.Person) (names []string) {
	for b := range rs.batchesOf.All(person.ID) {
		names = append(names, b.Name)
	}
	return names
}

// Cancellable implements rules.Rule. A batch's waiting runs are cancelled together, and any other run is the line's to list.
func (rs *Runs) Cancellable(tx *rules.Tx, person *people.Person) (found []rules.Cancellable) {
	for _, p := range rs.going(person) {
		if len(p.waiting) > 0 {
			found = append(found, rules.Cancellable{
				ID: p.ID, Name: p.Name, Selector: p.waiting[0].Selector, What: "batch " + p.Name,
				Cancel: func() message.Text { return rs.cancelWaiting(tx, p) },
			})
		}
	}
	return found
}

// cancelWaiting takes only their places from the runs. One that has been given GPUs
// may be starting at this moment, and must still be able to claim them.
func (rs *Runs) cancelWaiting(tx *rules.Tx, p progress) message.Text {
	// From the back, so that no GPU is offered to a run that is about to go.
	slices.SortFunc(p.waiting, func(a, b *run) int { return cmp.Compare(b.Request, a.Request) })
	for _, r := range p.waiting {
		rs.line.Leave(tx, r.Request)
	}
	for _, r := range p.lost {
		if r.Started.IsZero() {
			rs.end(tx, r) // or it would rejoin when it came back
		}
	}
	said := message.Textf("I've cancelled %s of `%s`.", text.Count(len(p.waiting), "waiting run"), p.Name)
	if len(p.running) > 0 {
		said = said.Addf(" That leaves %d running, since I never kill anything.", len(p.running))
	}
	return said
}
