package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gpubot/internal/message"
)

var errBroken = errors.New("status 500")

type queued struct {
	to       message.Address
	flying   bool
	attempts []time.Duration
	// done is when it left the queue.
	done time.Duration
	left bool
}

// rig is a queue, and the sender for the platforms "chat" and "mail".
type rig struct {
	began time.Time
	wake  chan struct{}
	// answer says how a send ends, and may take its time.
	answer func(ctx context.Context, to message.Address) error
	stop   func()

	mu    sync.Mutex
	items []*queued
}

func deliver(t *testing.T, answer func(context.Context, message.Address) error) *rig {
	r := &rig{began: time.Now(), wake: make(chan struct{}, 1), answer: answer}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		Deliver(ctx, r, map[string]message.Sender{"chat": r, "mail": r}, slog.New(slog.DiscardHandler))
	})
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	return r
}

func (r *rig) post(platform, id string) *queued {
	q := &queued{to: message.Address{Platform: platform, ID: id}}
	r.mu.Lock()
	r.items = append(r.items, q)
	r.mu.Unlock()
	select {
	case r.wake <- struct{}{}:
	default:
	}
	synctest.Wait()
	return q
}

func (r *rig) Next(ready func(int64, message.Address) bool) (int64, message.Envelope, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, q := range r.items {
		if !q.left && !q.flying && ready(int64(id), q.to) {
			q.flying, q.attempts = true, append(q.attempts, time.Since(r.began))
			return int64(id), message.Envelope{To: q.to}, true
		}
	}
	return 0, message.Envelope{}, false
}

func (r *rig) Done(id int64, _ message.Ref, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.items[id]
	q.flying, q.left, q.done = false, err == nil || errors.Is(err, message.ErrUnreachable), time.Since(r.began)
}

func (r *rig) Wake() <-chan struct{} { return r.wake }

func (r *rig) Send(ctx context.Context, e message.Envelope) (message.Ref, error) {
	return "ref", r.answer(ctx, e.To)
}

// sleep lets time pass, and returns with nothing running.
func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func wantSent(t *testing.T, q *queued, by time.Duration) {
	t.Helper()
	if !q.left || q.done > by {
		t.Errorf("the message to %s should have gone by %v, and was tried at %v", q.to, by, q.attempts)
	}
}

func TestRetryAfterPausesItsPlatformAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		until := time.Now().Add(time.Minute)
		r := deliver(t, func(_ context.Context, to message.Address) error {
			if wait := time.Until(until); wait > 0 && to.Platform == "chat" {
				return &message.RetryAfterError{Wait: wait}
			}
			return nil
		})
		first, second, mail := r.post("chat", "a"), r.post("chat", "b"), r.post("mail", "c")
		sleep(2 * time.Minute)
		wantSent(t, first, 61*time.Second)
		wantSent(t, second, 61*time.Second)
		wantSent(t, mail, 0)
		if len(first.attempts) != 2 || len(second.attempts) != 1 {
			t.Errorf("they were tried at %v and %v", first.attempts, second.attempts)
		}
	})
}

func TestFailingRecipientsHoldUpNoOther(t *testing.T) {
	for name, fail := range map[string]func(context.Context) error{
		"refusing": func(context.Context) error { return errBroken },
		"hanging":  func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		for _, recipients := range []int{1, 100} {
			t.Run(fmt.Sprint(recipients, " ", name), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := deliver(t, func(ctx context.Context, to message.Address) error {
						if to.ID == "good" {
							return nil
						}
						return fail(ctx)
					})
					for i := range 100 {
						r.post("chat", fmt.Sprint(i%recipients))
					}
					sleep(time.Hour) // long enough for each to have had its first attempt
					good := r.post("chat", "good")
					sleep(time.Minute)
					wantSent(t, good, time.Hour+2*time.Second)
				})
			})
		}
	}
}

func TestAnOutageIsProbedGentlyAndEndsPromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const outage = 10 * time.Minute
		until := time.Now().Add(outage)
		r := deliver(t, func(_ context.Context, to message.Address) error {
			if time.Now().Before(until) && to.Platform == "chat" {
				return errBroken
			}
			return nil
		})
		for i := range 500 {
			r.post("chat", fmt.Sprint(i))
		}
		mail := r.post("mail", "a")
		sleep(outage + time.Minute)
		wantSent(t, mail, 0)
		failures := 0
		for _, q := range r.items {
			wantSent(t, q, outage+2*maxDelay)
			failures += len(q.attempts) - 1
		}
		if most := downAfter + perPlatform*int(outage.Seconds()); failures > most {
			t.Errorf("%d attempts failed, and %d would do", failures, most)
		}
	})
}

func TestOnePersonsMessagesGoInOrderAndOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := deliver(t, func(context.Context, message.Address) error { time.Sleep(time.Second); return nil })
		for range 3 {
			r.post("chat", "a")
		}
		sleep(time.Minute)
		for i, q := range r.items {
			if want := []time.Duration{time.Duration(i) * time.Second}; !slices.Equal(q.attempts, want) {
				t.Errorf("message %d was tried at %v", i, q.attempts)
			}
		}
	})
}

func TestAShutdownFinishesTheSendsInProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := deliver(t, func(ctx context.Context, _ message.Address) error { time.Sleep(time.Second); return ctx.Err() })
		begun, next, stranded := r.post("chat", "a"), r.post("chat", "a"), r.post("pager", "b")
		r.stop()
		wantSent(t, begun, time.Second)
		if len(next.attempts)+len(stranded.attempts) > 0 {
			t.Errorf("others were tried at %v and %v", next.attempts, stranded.attempts)
		}
	})
}

func TestAMessageThatAlwaysPanicsHoldsUpNoOtherAndIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mended := time.Now().Add(time.Minute)
		r := deliver(t, func(_ context.Context, to message.Address) error {
			if to.ID == "bad" && time.Now().Before(mended) {
				panic("a bug")
			}
			return nil
		})
		bad, good := r.post("chat", "bad"), r.post("chat", "good")
		sleep(2 * time.Minute)
		wantSent(t, good, 0)
		wantSent(t, bad, time.Minute+2*maxDelay)
		if bad.done < time.Minute {
			t.Errorf("it left the queue at %v, unsent", bad.done)
		}
	})
}

// fragile is a sender that panics over anything but unstyled prose.
type fragile struct{ sent string }

func (f *fragile) Send(_ context.Context, e message.Envelope) (message.Ref, error) {
	isStyled := func(b message.Block) bool { return len(b.Text) != 1 || b.Text[0].Code }
	if len(e.Message.Buttons) > 0 || slices.ContainsFunc(e.Message.Blocks, isStyled) {
		panic("a bug")
	}
	f.sent = e.Message.Plain()
	return "ref", nil
}

func TestAMessageThatItsSenderPanicsOverGoesAsPlainText(t *testing.T) {
	m := message.Newf("`rarity:0` is yours.")
	m.Table([][]string{{"rarity", "T4"}})
	m.Paste("ssh rarity")
	m.Button("Claim", "claim rarity:0", "")
	sender := &fragile{}
	c := &courier{senders: map[string]message.Sender{"chat": sender}, log: slog.New(slog.DiscardHandler)}
	ref, err := c.send(t.Context(), message.Envelope{To: message.Address{Platform: "chat"}, Message: m}, false)
	if want := "rarity:0 is yours.\nrarity  T4\nssh rarity\nClaim: /gpus claim rarity:0"; ref != "ref" || err != nil || sender.sent != want {
		t.Errorf("got %q, %v, having sent %q", ref, err, sender.sent)
	}
}
