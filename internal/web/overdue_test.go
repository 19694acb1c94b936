package web_test

import (
	"net/http"
	"testing"
	"time"

	"gpubot/test/testbed/stage"
)

func TestAnOverduePollShowsOnThePageAndInJSON(t *testing.T) {
	s := start(t, true, stage.Rarity())
	get(t, s.URL+"/").is(http.StatusOK).lacks("overdue")
	s.Advance(31 * time.Second)
	s.Engine.Tick()
	for _, page := range []string{"/", "/hosts/rarity"} {
		get(t, s.URL+page).is(http.StatusOK, "Its poll is overdue.")
	}
	get(t, s.URL+"/api/v1/status", bearer(readOnly)).is(http.StatusOK, `"overdue":true`)
	s.Poll()
	get(t, s.URL+"/api/v1/status", bearer(readOnly)).is(http.StatusOK, `"overdue":false`)
}
