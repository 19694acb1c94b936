package platform

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

func TestOneSendersFloodIsCutOffInOrderAndHoldsUpNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tasks Tasks
		var ran, accepted []int
		release := make(chan struct{})
		for i := range maxQueued + 10 {
			if tasks.Go("flooder", func(context.Context) { <-release; ran = append(ran, i) }) {
				accepted = append(accepted, i)
			}
		}
		other := false
		tasks.Go("other", func(context.Context) { other = true })
		synctest.Wait()
		if !other || len(accepted) != maxQueued {
			t.Errorf("the other sender was served: %v; %d were accepted", other, len(accepted))
		}
		close(release)
		tasks.Wait()
		if !slices.Equal(ran, accepted) {
			t.Errorf("ran %v", ran)
		}
	})
}

func TestTasksAreBoundedInNumberAndInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tasks Tasks
		accepted := 0
		for tasks.Go(fmt.Sprint(accepted), func(ctx context.Context) { <-ctx.Done() }) {
			accepted++
		}
		tasks.Wait()
		if accepted != maxTasks || !tasks.Go("", func(context.Context) {}) {
			t.Errorf("accepted %d, or none afterwards", accepted)
		}
		tasks.Wait()
	})
}

func TestATaskThatPanicsIsLoggedAndTheNextOneRuns(t *testing.T) {
	var log strings.Builder
	tasks := Tasks{Log: slog.New(slog.NewTextHandler(&log, nil))}
	ran := false
	tasks.Go("alice", func(context.Context) { panic("a bad chart") })
	tasks.Go("alice", func(context.Context) { ran = true })
	tasks.Wait()
	if !ran || !strings.Contains(log.String(), "a bad chart") {
		t.Errorf("the next one ran: %v; the log is %q", ran, log.String())
	}
}
