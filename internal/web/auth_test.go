package web_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"gpubot/test/testbed/stage"
)

func TestWhoMayDoWhat(t *testing.T) {
	s := start(t, false, stage.Rarity())
	token, cookie := s.Token("alice"), session(t, s, "alice")
	_, secret, _ := strings.Cut(cookie, "=")
	for _, open := range []bool{false, true} {
		s.Config.Web.Open = open
		s.Reload()
		nobody := [2]int{401, 401}
		if open {
			nobody = [2]int{200, 403}
		}
		// What each gets for looking, and for joining the line.
		for header, want := range map[string][2]int{
			"":                                nobody,
			"Cookie: gpubot_session=" + token: nobody,
			"Authorization: Basic YTpi":       nobody, // a proxy's own sign-in
			bearer("wrong"):                   {401, 401},
			bearer(secret):                    {401, 401},
			bearer(readOnly):                  {200, 403},
			cookie:                            {200, 403},
			bearer(token):                     {200, 200},
			"Authorization: bearer  " + token: {200, 200},
		} {
			for _, path := range []string{"/", "/hosts/rarity", "/api/v1/status", "/metrics"} {
				if a := get(t, s.URL+path, header).is(want[0]); want[0] == 401 {
					a.is(401, "/gpus ").lacks("rarity")
				}
			}
			ask(t, http.MethodHead, s.URL+"/live", "", header).is(want[0])
			ask(t, http.MethodPut, s.URL+"/api/v1/runs/a", `{"host":"rarity"}`, header).is(want[1])
			ask(t, http.MethodPost, s.URL+"/api/v1/runs/a/cancel", "", header).is(want[1])
		}
	}
}

func TestUnsetTokenAdmitsNobody(t *testing.T) {
	s := start(t, false, stage.Rarity())
	s.Config.Web.Token = ""
	s.Reload()
	for _, token := range []string{"", " ", readOnly} {
		get(t, s.URL+"/api/v1/status", bearer(token)).is(401)
	}
}

func TestPreviewOfALinkDoesNotUseItUp(t *testing.T) {
	s := start(t, false, stage.Rarity())
	link := s.Link("alice")
	if cookie := get(t, link).is(200, "Welcome, alice").header.Get("Set-Cookie"); cookie != "" {
		t.Errorf("a preview got %s", cookie)
	}
	s.DiskFull.Store(true)
	redeem(t, s, link).is(503, "nothing has changed")
	s.DiskFull.Store(false)
	redeem(t, s, link).is(303)
	redeem(t, s, link).is(403, "no longer works")
	get(t, link).is(403, "no longer works")
}

func TestFormsAreTakenOnlyFromTheBotsOwnPage(t *testing.T) {
	s := start(t, false, stage.Rarity())
	s.Config.PublicURL = "https://example.org/gpus"
	s.Reload()
	link, cookie := s.Link("alice"), session(t, s, "alice")
	for _, header := range []string{"Origin: https://example.com", "Origin: null", "Sec-Fetch-Site: cross-site"} {
		redeem(t, s, link, header).is(403, "another site")
		ask(t, http.MethodPost, s.URL+"/signout", "", cookie, header).is(403)
	}
	get(t, s.URL, cookie).is(200)
	// The Host is not public_url's, as behind a proxy that rewrites it.
	set := redeem(t, s, link, "Origin: https://example.org").is(303).header.Get("Set-Cookie")
	if !strings.HasSuffix(set, "; HttpOnly; Secure; SameSite=Lax") {
		t.Errorf("the cookie is %s", set)
	}
}

func TestSigningOutEndsTheStream(t *testing.T) {
	s := start(t, false, stage.Rarity())
	cookie := session(t, s, "alice")
	stream := open(t, http.MethodGet, s.URL+"/live", "", cookie)
	defer stream.Body.Close()
	defer time.AfterFunc(time.Minute, func() { stream.Body.Close() }).Stop()
	ask(t, http.MethodPost, s.URL+"/signout", "", cookie).is(303)
	if data, err := io.ReadAll(stream.Body); err != nil || !strings.Contains(string(data), "rarity") {
		t.Errorf("the stream gave %.100s, %v", data, err)
	}
	get(t, s.URL, cookie).is(401)
}

func TestNobodyIsCalledIdleInPublic(t *testing.T) {
	s := start(t, false, stage.Rarity().Work("bob", "python notebook.py", 0).Rest(0))
	cookie := session(t, s, "alice")
	s.Config.Web.Open = true
	s.Reload()
	s.Pass(3 * time.Hour)
	s.Say("bob", "keep 2h a private reason")
	for _, path := range []string{"/", "/?wall", "/hosts/rarity"} {
		for _, header := range []string{"", cookie} { // a wall screen is signed in too
			get(t, s.URL+path, header).is(200, "busy", "bob").lacks("idle", "no activity", "private reason")
		}
	}
	get(t, s.URL+"/api/v1/status").is(200, `"state":"busy"`, `"idle_seconds":null`, `"quiet_seconds":null`, `"idle":false`).lacks("private reason", "no activity")
	get(t, s.URL+"/api/v1/status", bearer(readOnly)).is(200, `"state":"idle"`, "private reason")
	get(t, s.URL+"/metrics").is(200, `gpubot_gpus{host="rarity",state="idle"} 0`)
	get(t, s.URL+"/metrics", bearer(readOnly)).is(200, `gpubot_gpus{host="rarity",state="idle"} 1`)
}
