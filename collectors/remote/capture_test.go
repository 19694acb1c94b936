package remote

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
)

const testMarker = "0123456789abcdef0123456789abcdef"

func captureFrame(b *budget, due int) *capture { return b.capture("marker="+testMarker+"\n", due) }

// pour writes data in pieces of a size.
func pour(t *testing.T, w io.Writer, data []byte, size int) {
	for piece := range slices.Chunk(data, size) {
		_, err := w.Write(piece)
		must(t, err)
	}
}

func isWhole(c *capture) bool {
	select {
	case <-c.whole:
		return true
	default:
		return false
	}
}

func FuzzAFrameIsWholeAtItsLastByteHoweverItArrives(f *testing.F) {
	f.Add([]byte("Welcome\n"), uint16(9000), []byte("body\n"), uint16(0))
	f.Add([]byte("y"), uint16(2*noiseKept-10), []byte{}, uint16(6))
	f.Add([]byte{}, uint16(0), bytes.Repeat([]byte("x"), 50_000), uint16(4095))
	f.Fuzz(func(t *testing.T, noise []byte, repeats uint16, body []byte, piece uint16) {
		if len(noise) > 100 || bytes.Contains(slices.Concat(noise, noise, body), []byte(testMarker)) {
			t.Skip()
		}
		output := append(bytes.Repeat(noise, int(repeats)), Framed(testMarker, body)...)
		c := captureFrame(newBudget(maxHeld), 0)
		pour(t, c.stdout(), output[:len(output)-1], int(piece)+1)
		if isWhole(c) {
			t.Fatal("it was whole too soon")
		}
		pour(t, c.stdout(), []byte("\n"), 1)
		out, err := c.result(0)
		must(t, err)
		if frame := out.Frame(testMarker); !isWhole(c) || !frame.Intact() || !bytes.Equal(frame.Body, body) {
			t.Fatalf("whole: %t; frame: %+v", isWhole(c), frame)
		}
	})
}

func TestAForcedCommandsRefusalIsAWholeAnswer(t *testing.T) {
	c := captureFrame(newBudget(maxHeld), 0)
	pour(t, c.stdout(), []byte("\n"+testMarker+" outdated\n"), 5)
	if !isWhole(c) {
		t.Error("it isn't")
	}
}

func TestOnlyTheEndOfALoginsNoiseIsHeld(t *testing.T) {
	b := newBudget(maxHeld)
	c := captureFrame(b, 0)
	noise := []byte(strings.Repeat("y\n", 2<<20) + "last words\n")
	pour(t, c.stdout(), noise, 4096)
	pour(t, c.stderr(), noise, 4096)
	out, err := c.result(1)
	must(t, err)
	if b.held > 64<<10 || !bytes.HasSuffix(out.Stdout, []byte("last words\n")) || !bytes.HasSuffix(out.Stderr, []byte("last words\n")) {
		t.Errorf("%d bytes are held, and the last words must be among them", b.held)
	}
}

// The floods are inside their frames, and stall short of MaxOutput, each smaller than the large answer.
func TestFloodsAreHeldToTheBudgetAndCrowdOutNoHonestAnswer(t *testing.T) {
	const limit, large, flood = 4 << 20, 2 << 20, 1 << 20
	for name, dues := range map[string]struct{ cluster, floods int }{
		"the cluster has answered before": {large, 0},
		"the floods have failed before":   {0, -MaxOutput},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBudget(limit)
			cluster, answer := captureFrame(b, dues.cluster), Framed(testMarker, make([]byte, large))
			all := []*capture{cluster}
			for piece := range slices.Chunk(answer, large/32) {
				flooding, small := captureFrame(b, dues.floods), captureFrame(b, 0)
				all = append(all, flooding)
				pour(t, flooding.stdout(), Framed(testMarker, make([]byte, flood))[:flood], 4096)
				pour(t, cluster.stdout(), piece, 4096)
				pour(t, small.stdout(), Framed(testMarker, make([]byte, 30_000)), 4096)
				_, err := small.result(0)
				must(t, err)
				small.release()
				held := 0
				for _, c := range all {
					held += cap(c.out.Stdout)
				}
				if held > limit {
					t.Fatalf("%d bytes are held", held)
				}
			}
			out, err := cluster.result(0)
			if must(t, err); !bytes.Equal(out.Stdout, answer) {
				t.Error("the large answer was changed")
			}
			for _, c := range all {
				c.release()
			}
			if b.held != 0 || len(b.captures) != 0 {
				t.Errorf("%d bytes of %d captures are left", b.held, len(b.captures))
			}
		})
	}
}

func TestAnAnswerThatWasCrowdedOutComesFirstTheNextTime(t *testing.T) {
	t.Parallel()
	p := newPool(t, Options{ConfigFile: "none"})
	p.output = newBudget(1 << 20)
	for range 5 {
		pour(t, p.output.capture("", 0).stdout(), make([]byte, 170<<10), 170<<10)
	}
	r := p.Runner("localhost")
	script, _ := framed("seq 100000")
	_, err := r.Run(patient(t), script)
	if _ = wantError(t, err, "its answer was dropped"); !errors.Is(err, errCrowdedOut) {
		t.Fatal(err)
	}
	wantFrame(t, r, "seq 100000", 588895)
}

func TestAYearOfHangsLeavesFewOnTheHost(t *testing.T) {
	var left hangs
	start := time.Now()
	for _, span := range []struct {
		days time.Duration
		most int
	}{{1, 11}, {365, 20}} {
		left = nil
		for now := start; now.Sub(start) < span.days*24*time.Hour; now = now.Add(time.Minute) {
			if left.allow(now) {
				left = append(left, &hangError{began: now, timedOut: now.Add(45 * time.Second)})
			}
		}
		if len(left) > span.most {
			t.Errorf("%d are left after %d days, want %d at most", len(left), span.days, span.most)
		}
	}
	ended := make(chan struct{})
	close(ended)
	latest := left[len(left)-1]
	if latest.ended = ended; !left.allow(latest.timedOut) {
		t.Error("no login is tried when the latest hang ends")
	}
}
