package fleet

import (
	"slices"
	"time"
)

// coverage is the share of a window that must have been observed before
// anything is concluded about it.
const coverage = 0.8

// ObservedEnough reports whether enough of a window was observed to conclude anything about it.
func ObservedEnough(observed, window time.Duration) bool {
	return float64(observed) >= coverage*float64(window)
}

// IdleSpan is a stretch of time in which no activity was seen, and the parts of it
// in which nobody was looking.
type IdleSpan struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Lost is all the unobserved time; Gaps are the recent parts of it.
	Lost time.Duration `json:"lost,omitempty"`
	Gaps []Gap         `json:"gaps,omitempty"`
}

// Gap is unobserved time.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Seen is the observed time inside a gap that was joined from several.
	Seen time.Duration `json:"seen,omitempty"`
}

// maxGaps bounds an IdleSpan's size on a flapping host. Past it the closest gaps are
// joined, which can only delay a nudge.
const maxGaps = 64

func idleFrom(at time.Time) IdleSpan { return IdleSpan{Since: at, Until: at} }

// observe takes in a sample. It reports whether activity ended a long pause.
func (q *IdleSpan) observe(s Sample, active, unreadable bool, p *Policy) (woke bool) {
	switch {
	case active:
		woke = q.Observed() > p.LongPause()
		*q = idleFrom(s.At)
	case unreadable:
		q.extend(s.At, 0, p.IdleAfter)
	default:
		q.extend(s.At, s.Span, p.IdleAfter)
	}
	return woke
}

// extend carries the span on to at. Only the last part of that time, seen, was
// observed. Gaps older than keep are forgotten.
func (q *IdleSpan) extend(at time.Time, seen, keep time.Duration) {
	gap := Gap{From: q.Until, To: at.Add(-seen)}
	if gap.To.After(gap.From) {
		q.Lost += gap.To.Sub(gap.From)
		if q.endsInGap() {
			q.Gaps[len(q.Gaps)-1].To = gap.To
		} else {
			q.Gaps = append(q.Gaps, gap)
		}
	}
	for len(q.Gaps) > 0 && at.Sub(q.Gaps[0].To) > keep {
		q.Gaps = q.Gaps[1:]
	}
	if len(q.Gaps) > maxGaps {
		q.joinGaps()
	}
	q.Until = at
}

// joinGaps joins the two neighbours that span the least time together.
func (q *IdleSpan) joinGaps() {
	best := 0
	for i := range len(q.Gaps) - 1 {
		if q.Gaps[i+1].To.Sub(q.Gaps[i].From) < q.Gaps[best+1].To.Sub(q.Gaps[best].From) {
			best = i
		}
	}
	a, b := q.Gaps[best], q.Gaps[best+1]
	q.Gaps = slices.Replace(q.Gaps, best, best+2, Gap{From: a.From, To: b.To, Seen: a.Seen + b.From.Sub(a.To) + b.Seen})
}

// endsInGap reports whether the latest sample told nothing.
func (q *IdleSpan) endsInGap() bool {
	return len(q.Gaps) > 0 && !q.Gaps[len(q.Gaps)-1].To.Before(q.Until)
}

// Observed is how long it has been seen to be idle.
func (q *IdleSpan) Observed() time.Duration { return q.Until.Sub(q.Since) - q.Lost }

// Lasts reports whether the span covers the latest window, and enough of
// that was observed.
func (q *IdleSpan) Lasts(window time.Duration) bool {
	start := q.Until.Add(-window)
	if q.Since.After(start) {
		return false
	}
	var lost time.Duration
	for _, g := range q.Gaps {
		if g.To.After(start) {
			lost += min(g.To.Sub(g.From)-g.Seen, g.To.Sub(start))
		}
	}
	return ObservedEnough(window-lost, window) && q.Observed() > 0
}

// loadBuckets is how many steps a Load's span is cut into.
const loadBuckets = 24

// Load is a card's recent utilisation.
type Load struct {
	Step time.Duration `json:"step"`
	// Start is when the first bucket begins, and Until the latest sample's time.
	Start time.Time `json:"start"`
	Until time.Time `json:"until"`
	// Each bucket holds the milliseconds observed, and their sum weighted by percent.
	Buckets [][2]int64 `json:"buckets"`
}

func (l *Load) add(at time.Time, seen time.Duration, percent int, span time.Duration) {
	step := max(span/loadBuckets, time.Millisecond)
	from := at.Add(-min(seen, span))
	if l.Step != step || from.Before(l.Start) || from.Sub(l.Until) > span {
		*l = Load{Step: step, Start: from}
	}
	for from.Before(at) {
		i := int(from.Sub(l.Start) / step)
		for len(l.Buckets) <= i {
			l.Buckets = append(l.Buckets, [2]int64{})
		}
		part := min(at.Sub(from), l.Start.Add(time.Duration(i+1)*step).Sub(from))
		l.Buckets[i][0] += part.Milliseconds()
		l.Buckets[i][1] += part.Milliseconds() * int64(percent)
		from = from.Add(part)
	}
	if extra := len(l.Buckets) - loadBuckets - 1; extra > 0 {
		l.Buckets = append(l.Buckets[:0], l.Buckets[extra:]...)
		l.Start = l.Start.Add(time.Duration(extra) * step)
	}
	l.Until = at
}

// Mean is the average percentage over the window that ends at end, if enough of
// it was observed.
func (l *Load) Mean(end time.Time, window time.Duration) Maybe[float64] {
	var seen, sum float64
	for i, b := range l.Buckets {
		inside := l.Start.Add(time.Duration(i+1) * l.Step).Sub(end.Add(-window))
		share := min(max(float64(inside)/float64(l.Step), 0), 1)
		seen += share * float64(b[0])
		sum += share * float64(b[1])
	}
	if seen == 0 || seen < coverage*float64(window.Milliseconds()) {
		return Maybe[float64]{}
	}
	return Some(sum / seen)
}

// Sparkline draws the load, oldest first, with a dot where it wasn't observed,
// and says how much time that spans.
func (l *Load) Sparkline() (string, time.Duration) {
	bars := []rune("▁▂▃▄▅▆▇█")
	var line []rune
	for pair := range slices.Chunk(l.Buckets, 2) {
		var seen, weighted int64
		for _, b := range pair {
			seen, weighted = seen+b[0], weighted+b[1]
		}
		if seen == 0 {
			line = append(line, '·')
		} else {
			line = append(line, bars[min(max(weighted/seen, 0)*8/101, 7)])
		}
	}
	return string(line), l.Until.Sub(l.Start)
}
