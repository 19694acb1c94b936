package mattermost

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/test/testbed/chat"
)

func TestAMessageIsSentThoughAProxyHidesTheServersLimits(t *testing.T) {
	c := chat.Start(t, chat.MattermostSocket)
	target, _ := url.Parse(c.URL)
	pass := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/config/") {
			http.NotFound(w, r)
			return
		}
		pass.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	a, err := New(&config.Config{Mattermost: &config.Mattermost{URL: proxy.URL, Token: config.Secret(c.BotToken)}}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	alice := c.AddUser(chat.User{Name: "alice"})
	if _, err := a.Send(t.Context(), message.Envelope{To: alice.Address, Key: "1", Message: message.Newf("It's your turn.")}); err != nil {
		t.Fatal(err)
	}
	c.WaitDM(alice, "It's your turn.")
}
