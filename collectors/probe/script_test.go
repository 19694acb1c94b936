package probe

import (
	"context"
	"strings"
	"testing"
	"time"
)

// A locked key reads the script's first line, and refuses any other form of it.
func TestTheFirstLineIsTheOneThatInstalledKeysAccept(t *testing.T) {
	first, _, _ := strings.Cut(script("M", time.Minute, false, nil), "\n")
	if want := "# gpubot-probe be5b326bd251 M 60"; first != want {
		t.Errorf("the script starts %q, want %q", first, want)
	}
}

func TestTheHostGivesUpBeforeItsCaller(t *testing.T) {
	for _, timeout := range []time.Duration{time.Second, 5 * time.Second, time.Minute} {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		if got := patience(ctx); got >= timeout || got < timeout/4 {
			t.Errorf("with a timeout of %v the host waits %v", timeout, got)
		}
		cancel()
	}
}
