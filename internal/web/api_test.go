package web_test

import (
	"net/http"
	"strings"
	"testing"

	"gpubot/internal/api"
	"gpubot/test/testbed/stage"
	"gpubot/test/testbed/webstage"
)

func TestReadyOnceEveryHostHasBeenTried(t *testing.T) {
	off := stage.Rarity()
	off.Problem = stage.Refused
	s := webstage.New(t, stage.Thunderlane(), off)
	get(t, s.URL+"/healthz").is(200, "ok")
	get(t, s.URL+"/readyz").is(503)
	s.Poll()
	get(t, s.URL+"/readyz").is(200, "ready")
}

func TestStatusTakesASelector(t *testing.T) {
	s := start(t, true, stage.Thunderlane(), stage.Rarity())
	get(t, s.URL+"/api/v1/status?q=v100").is(200, `"rarity:0"`).lacks("thunderlane")
	get(t, s.URL+"/api/v1/status?q=2+v100").is(200, `"hosts":[]`)
}

func TestBadRequestsGetAReasonInJSON(t *testing.T) {
	s := start(t, false, stage.Rarity())
	token := bearer(s.Token("alice"))
	ask(t, http.MethodPut, s.URL+"/api/v1/runs/mine", `{"host":"rarity"}`, token).is(200, `"position":1`)
	for _, c := range []struct {
		method, path, body string
		code               int
		text               string
	}{
		{"GET", "status?q=rartiy", "", 400, "rarity"},
		{"GET", "status?q=" + strings.Repeat("a", 20_000), "", 400, "characters"},
		{"POST", "status", "", 404, "no such route"},
		{"GET", "nothing", "", 404, "no such route"},
		{"PUT", "runs/a", `{"host":`, 400, "JSON object"},
		{"PUT", "runs/a", `{} {}`, 400, "JSON object"},
		{"PUT", "runs/a", `{"uuids":3}`, 400, "uuids"},
		{"PUT", "runs/a", `{"name":"` + strings.Repeat("a", 65<<10) + `"}`, 413, "64 KiB"},
		{"PUT", "runs/" + strings.Repeat("a", 65), `{}`, 400, "64 letters"},
		{"PUT", "runs/a", `{"host":"laptop"}`, 422, "not one of the bot's hosts"},
		{"POST", "runs/a/waiting", "", 410, "no longer in line"},
		{"POST", "runs/mine/finished", `{}`, 422, "exit_code"},
		{"POST", "runs/mine/explode", `{}`, 404, "no such route"},
	} {
		a := ask(t, c.method, s.URL+"/api/v1/"+c.path, c.body, token).is(c.code, `{"error":"`, c.text)
		if a.header.Get(api.Header) == "" || len(a.body) > 500 {
			t.Errorf("%.60s: headers %v, and %d bytes", a.asked, a.header, len(a.body))
		}
	}
	ask(t, http.MethodPost, s.URL+"/api/v1/runs/mine/cancel", "", bearer(s.Token("bob"))).is(410)
	if n := s.Engine.Health().Requests; n != 1 {
		t.Errorf("%d in line, want alice's one", n)
	}
}
