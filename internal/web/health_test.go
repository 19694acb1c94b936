package web_test

import (
	"errors"
	"testing"
	"time"

	"gpubot/internal/engine"
	"gpubot/test/testbed/stage"
)

func TestAHungDiskFailsOnlyTheHealthCheck(t *testing.T) {
	t.Parallel()
	s := start(t, true, stage.Rarity())
	resume := s.HangDisk()
	s.Engine.FirstUse("something to store", s.Now())
	if err := s.Engine.Flush(); !errors.Is(err, engine.ErrHung) {
		t.Fatal(err)
	}
	get(t, s.URL+"/healthz").is(503, "disk isn't answering")
	get(t, s.URL+"/readyz").is(200, "ready")
	get(t, s.URL+"/metrics").is(200, "gpubot_store_up 0")
	for _, path := range []string{"/", "/hosts/rarity", "/api/v1/status"} {
		get(t, s.URL+path).is(200, "rarity")
	}
	resume()
	get(t, s.URL+"/healthz").is(200, "ok")
}

func TestATokenFailsTheHealthCheckOnlyWhileItKeepsBeingRefused(t *testing.T) {
	s := start(t, true, stage.Rarity())
	refuseFor := func(d time.Duration) {
		for range d / (15 * time.Second) {
			s.Advance(15 * time.Second)
			s.Engine.NoteRefused()
		}
	}
	refuseFor(9 * time.Minute)
	get(t, s.URL+"/healthz").is(200, "ok")
	s.Advance(2 * time.Minute)
	refuseFor(9 * time.Minute)
	get(t, s.URL+"/healthz").is(200, "ok")
	refuseFor(2 * time.Minute)
	get(t, s.URL+"/healthz").is(503, "refusing the bot's token")
	get(t, s.URL+"/readyz").is(200, "ready")
	s.Advance(61 * time.Second)
	get(t, s.URL+"/healthz").is(200, "ok")
}

func TestAWriteInDoubtIsNotSaidToHaveChangedNothing(t *testing.T) {
	t.Parallel()
	t.Run("a run", func(t *testing.T) {
		t.Parallel()
		s := start(t, false, stage.Rarity())
		token := bearer(s.Token("alice"))
		s.HangDisk()
		ask(t, "PUT", s.URL+"/api/v1/runs/mine", `{"host":"rarity"}`, token).is(503, "may stand").lacks("nothing has changed")
		ask(t, "PUT", s.URL+"/api/v1/runs/other", `{"host":"rarity"}`, token).is(503, "nothing has changed")
	})
	t.Run("signing in", func(t *testing.T) {
		t.Parallel()
		s := start(t, false, stage.Rarity())
		link := s.Link("alice")
		s.HangDisk()
		redeem(t, s, link).is(503, "may stand").lacks("nothing has changed")
	})
}
