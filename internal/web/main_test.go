package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/stage"
	"gpubot/test/testbed/webstage"
)

func TestMain(m *testing.M) { binary.Main(m) }

const readOnly = "read-only-token"

// start runs a bot that has a web.token, and is open to all if asked.
func start(t *testing.T, open bool, hosts ...*stage.Host) *webstage.Stage {
	s := webstage.New(t, hosts...)
	s.Config.Web.Token, s.Config.Web.Open = readOnly, open
	s.Reload()
	s.Poll()
	return s
}

// campus has hosts of eight GPUs, all busy but the last of every tenth host.
func campus(n int) (hosts []*stage.Host) {
	for i := range n {
		h := stage.Plain(fmt.Sprintf("node%04d", i+1), 8, "NVIDIA A100-SXM4-80GB", 81920).Work("alice", "python train.py", 0, 1, 2, 3, 4, 5, 6, 7)
		if hosts = append(hosts, h); i%10 == 9 {
			h.Vacate(7)
		}
	}
	return hosts
}

type answer struct {
	t      *testing.T
	asked  string
	code   int
	header http.Header
	body   string
}

func bearer(token string) string { return "Authorization: Bearer " + token }

// open sends a request, with headers such as "Origin: x", and follows no redirect.
func open(t *testing.T, method, address, body string, headers ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Close = true
	for _, header := range headers {
		if name, value, ok := strings.Cut(header, ": "); ok {
			request.Header.Set(name, value)
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func ask(t *testing.T, method, address, body string, headers ...string) answer {
	t.Helper()
	response := open(t, method, address, body, headers...)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{t, fmt.Sprint(method, " ", address, " ", headers), response.StatusCode, response.Header, string(data)}
}

func get(t *testing.T, address string, headers ...string) answer {
	t.Helper()
	return ask(t, http.MethodGet, address, "", headers...)
}

// is checks the status, and that the body has each text.
func (a answer) is(code int, texts ...string) answer {
	a.t.Helper()
	if a.code != code {
		a.t.Errorf("%s: status %d, want %d: %.300s", a.asked, a.code, code, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Errorf("%s lacks %q:\n%.3000s", a.asked, text, a.body)
		}
	}
	return a
}

func (a answer) lacks(texts ...string) {
	a.t.Helper()
	for _, text := range texts {
		if i := strings.Index(a.body, text); i >= 0 {
			a.t.Errorf("%s has %q: …%.200s", a.asked, text, a.body[max(i-80, 0):])
		}
	}
}

// redeem presses the button of a sign-in link.
func redeem(t *testing.T, s *webstage.Stage, link string, headers ...string) answer {
	t.Helper()
	u, err := url.Parse(link)
	if err != nil {
		t.Fatal(err)
	}
	return ask(t, http.MethodPost, s.URL+"/signin", u.RawQuery, append(headers, "Content-Type: application/x-www-form-urlencoded")...)
}

// session signs in, and returns the Cookie header.
func session(t *testing.T, s *webstage.Stage, name string) string {
	t.Helper()
	cookie, _, _ := strings.Cut(redeem(t, s, s.Link(name)).is(http.StatusSeeOther).header.Get("Set-Cookie"), ";")
	return "Cookie: " + cookie
}
