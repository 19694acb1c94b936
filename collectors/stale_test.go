package collectors

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"gpubot/internal/fleet"
)

func TestASlowPollDoesNotLengthenTheTrustInItsReading(t *testing.T) {
	for _, took := range []time.Duration{time.Second, 10 * time.Second, 35 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			target := Target{Source: source("a"), Collector: taking(took), Every: 15 * time.Second, Timeout: 45 * time.Second}
			poll, _ := target.Poll(t.Context(), RealClock)
			state, policy := fleet.NewHostState("a"), &fleet.Policy{}
			state.Apply(poll, fleet.Report{Machine: &fleet.Machine{}}, policy)
			h := state.Judge(fleet.Info{}, time.Now(), policy)
			if trusted := h.Expires.Sub(poll.At); trusted != 90*time.Second || h.Problem != nil {
				t.Errorf("a poll of %v is trusted for %v, with the problem %v", took, trusted, h.Problem)
			}
		})
	}
}

func TestAPauseCostsAHostOneIntervalAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// A bot that is stopped or suspended doesn't notice its deadline until it wakes.
		paused := collectorFunc(func(ctx context.Context) ([]fleet.Report, error) {
			time.Sleep(10 * time.Minute)
			return nil, ctx.Err()
		})
		target := Target{Source: source("a"), Collector: paused, Every: 15 * time.Second, Timeout: 45 * time.Second}
		if _, rest := target.Poll(t.Context(), RealClock); rest > target.Every {
			t.Errorf("the host is left alone for %v", rest)
		}
	})
}
