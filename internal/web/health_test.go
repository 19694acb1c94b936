package web_test

import (
	"errors"
	"testing"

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
