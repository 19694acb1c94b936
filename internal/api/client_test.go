package api_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gpubot/internal/api"
	"gpubot/test/testbed"
	"gpubot/test/testbed/stage"
	"gpubot/test/testbed/webstage"
)

func refused(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q that says %q", err, kind, text)
	}
}

func TestClientTakesAnAddressAsPeopleWriteIt(t *testing.T) {
	s := webstage.Start(t, stage.Rarity())
	token := s.Token("alice")
	for _, server := range []string{s.URL, s.URL + "/", s.URL + "/?q=v100", s.URL + "/api/v1/status", strings.TrimPrefix(s.URL, "http://")} {
		if hosts, err := api.NewClient(server, token+"\n").Hosts(t.Context()); err != nil || len(hosts) != 1 {
			t.Errorf("%s: %d hosts, %v", server, len(hosts), err)
		}
	}
}

func TestClientNamesTheCauseAndTheFix(t *testing.T) {
	s := webstage.Start(t, stage.Rarity())
	serve := func(h http.HandlerFunc) *httptest.Server {
		server := httptest.NewServer(h)
		t.Cleanup(server.Close)
		return server
	}
	other := serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"hosts":[]}`)) })
	moved := serve(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.URL+"/login?key=secret", http.StatusFound)
	})
	newer := serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(api.Header, "1")
		_, _ = w.Write([]byte(`{"hosts":7}`))
	})
	proxy := serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	dying := serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, c := range []struct {
		server, token string
		kind          error
		text          string
	}{
		{s.URL, "", api.ErrRefused, "needs a token. Get yours with `/gpus token`"},
		{s.URL, "secret", api.ErrRefused, "doesn't know that token"},
		{s.URL, "secret\nmore", api.ErrRefused, "line break"},
		{s.URL + "/hosts/rarity", "secret", api.ErrRefused, "is not a gpubot"},
		{"ftp://", "secret", api.ErrRefused, "web address"},
		{other.URL, "secret", api.ErrRefused, "is not a gpubot"},
		{moved.URL, "secret", api.ErrRefused, "redirects to " + s.URL + "/login."},
		{newer.URL, "secret", api.ErrRefused, "same version"},
		{proxy.URL, "secret", api.ErrUnreachable, "502"},
		{strings.Replace(dying.URL, "//", "//me:secret@", 1), "secret", api.ErrUnreachable, "`gpubot serve` is running"},
	} {
		_, err := api.NewClient(c.server, c.token).Hosts(t.Context())
		refused(t, err, c.kind, c.text)
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("a secret shows: %v", err)
		}
	}
}

func startRun(t *testing.T, s *webstage.Stage) *api.Run {
	t.Helper()
	client := api.NewClient(s.URL, s.Token("alice"))
	client.PollEvery = 5 * time.Millisecond
	run, err := client.StartRun(t.Context(), api.RunRequest{Host: "rarity", Name: "python train.py"})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestRunWaitsItsTurnThroughAnOutage(t *testing.T) {
	h := stage.Rarity().Work("dave", "python old.py", 0)
	s := webstage.Start(t, h)
	s.Say("bob", "notify")
	run := startRun(t, s)

	news, done := make(chan api.Progress, 100), make(chan error, 1)
	var grant api.Grant
	go func() {
		var err error
		grant, err = run.Wait(t.Context(), func(p api.Progress) { news <- p })
		done <- err
	}()
	hear := func(position int, trouble bool) {
		t.Helper()
		testbed.Eventually(t, "news", func() bool { return len(news) > 0 })
		if p := <-news; p.Position != position || (p.Trouble != nil) != trouble || p.Wants != "1 GPU on rarity" {
			t.Fatalf("got %+v, want position %d", p, position)
		}
	}
	hear(2, false)
	s.Leave()
	hear(2, true)
	s.Restart(time.Minute)
	hear(2, false)
	s.Say("bob", "cancel")
	hear(1, false)
	h.Vacate(0)
	s.Pass(time.Minute)
	if err := <-done; err != nil || grant.Name != "rarity:0" || grant.Devices != "0" || !slices.Equal(grant.UUIDs, h.UUIDs()) {
		t.Fatalf("got %+v, %v", grant, err)
	}

	// The news of the start is lost, and KeepAlive makes up for it.
	s.Leave()
	refused(t, run.Started(t.Context()), api.ErrUnreachable, "can't reach")
	s.Away.Store(false)
	ctx, stop := context.WithCancel(t.Context())
	var alive sync.WaitGroup
	alive.Go(func() { run.KeepAlive(ctx) })
	testbed.Eventually(t, "the claim", func() bool { return s.Engine.Health().Claims == 1 })
	stop()
	alive.Wait()
	if err := run.Finished(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	if dms := s.DMs("alice"); !slices.EqualFunc(dms, []string{"has started on rarity:0", "exit status 2"}, strings.Contains) {
		t.Errorf("alice was told %q", dms)
	}
}

func TestRunThatWasCancelledInChatStopsWaiting(t *testing.T) {
	s := webstage.Start(t, stage.Rarity().Work("dave", "python old.py", 0))
	run := startRun(t, s)
	s.Say("alice", "cancel")
	_, err := run.Wait(t.Context(), nil)
	refused(t, err, api.ErrEnded, "cancelled in chat")
	if err := run.Cancel(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestRunIsNotPromisedAPlaceThatCannotBeStored(t *testing.T) {
	s := webstage.Start(t, stage.Rarity())
	client := api.NewClient(s.URL, s.Token("alice"))
	_, err := client.StartRun(t.Context(), api.RunRequest{Host: "rarity", Selector: "4"})
	refused(t, err, api.ErrRefused, "can never give")
	s.DiskFull.Store(true)
	_, err = client.StartRun(t.Context(), api.RunRequest{Host: "rarity"})
	refused(t, err, api.ErrUnreachable, "nothing has changed")
	if _, err := client.Hosts(t.Context()); err != nil || s.Engine.Health().Requests != 0 {
		t.Errorf("status: %v; %d in line", err, s.Engine.Health().Requests)
	}
}
