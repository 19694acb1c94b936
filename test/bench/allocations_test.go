package bench

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"testing"
)

// allocations counts those that some work makes. Unlike its time, that is the same on any machine.
func allocations(work func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs - before.Mallocs)
}

func TestTenTimesTheJoinsInTenTimesTheLabAllocateTwelveTimesAsMuchAtMost(t *testing.T) {
	small, large := newBusyLab(t, 10), newBusyLab(t, 100)
	small.say("alice", "notify node0001", "in line for") // whatever is set up on first use
	few, many := allocations(func() { small.join(halfAnywhere) }), allocations(func() { large.join(halfAnywhere) })
	if many > mostGrowth*few {
		t.Errorf("30 joins made %.0f allocations, and 300 made %.0f", few, many)
	}
}

func TestViewersWithSelectorsOfTheirOwnShareTheDrawingOfHosts(t *testing.T) {
	l := newBusyLab(t, 100)
	left, leave := context.WithCancel(t.Context())
	leave() // so that each stream ends after one frame
	watch := func(selector string) float64 {
		w := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(left, http.MethodGet, "/live?q="+url.QueryEscape(selector), nil)
		made := allocations(func() { l.pages.ServeHTTP(w, request) })
		if !strings.Contains(w.Body.String(), "node0100: 0 of 8 free") {
			t.Fatalf("the frame for %s lacks a host: %.300s", selector, w.Body)
		}
		return made
	}
	l.get("/") // templates are prepared on first use
	if first, second := watch("a100"), watch("80gb"); second > first/5 {
		t.Errorf("the first viewer's frame made %.0f allocations, and the second's %.0f", first, second)
	}
}
