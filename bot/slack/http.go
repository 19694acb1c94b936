package slack

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"gpubot/bot/platform"
	"gpubot/internal/config"
)

// replayWindow outlasts a signature, which holds for 5 min either side of its timestamp.
const replayWindow = 11 * time.Minute

const (
	commandsPath = "/slack/commands"
	actionsPath  = "/slack/actions"
	eventsPath   = "/slack/events"
)

// Callbacks implements platform.Checker.
func (a *Adapter) Callbacks(cfg *config.Config) (c platform.Callbacks) {
	if a.socketMode {
		return c
	}
	c.Paths = []string{commandsPath, actionsPath, eventsPath}
	if strings.HasPrefix(cfg.PublicURL, "http:") && cfg.Slack.APIURL == "" {
		c.Warning, c.Fix = "Slack calls only https addresses", "Put a proxy with TLS in front of the bot, or use Socket Mode."
	}
	return c
}

// Mount implements platform.Adapter. In Socket Mode there are no routes.
func (a *Adapter) Mount(mux *http.ServeMux, h platform.Handler) {
	if a.socketMode {
		return
	}
	route := func(path string, serve func(http.ResponseWriter, platform.Handler, []byte)) {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			body, ok := platform.ReadBody(w, r)
			if !ok {
				return
			}
			if why := a.verify(h, r.Header, body); why != "" {
				a.log.Warn("refused a request", "path", path, "reason", why)
				platform.Refuse(w, http.StatusUnauthorized)
				return
			}
			serve(w, h, body)
		})
	}
	route(commandsPath, a.serveCommand)
	route(actionsPath, a.servePress)
	route(eventsPath, a.serveEvent)
}

// verify returns why a request is refused, or "".
func (a *Adapter) verify(h platform.Handler, header http.Header, body []byte) string {
	verifier, err := slack.NewSecretsVerifier(header, a.signingSecret)
	if err != nil {
		return "it is unsigned, or its timestamp is over 5 min from this machine's clock"
	}
	if _, err := verifier.Write(body); err != nil || verifier.Ensure() != nil {
		return "its signature doesn't match slack.signing_secret"
	}
	// A signature verifies in either letter case, so a replay could change that.
	if !h.FirstUse("slack:request:"+strings.ToLower(header.Get("X-Slack-Signature")), time.Now().Add(replayWindow)) {
		return "it is a replay"
	}
	return ""
}

func (a *Adapter) serveCommand(w http.ResponseWriter, h platform.Handler, body []byte) {
	form, err := url.ParseQuery(string(body))
	if form.Has("ssl_check") {
		return
	}
	if err != nil || form.Get("user_id") == "" {
		platform.Refuse(w, http.StatusBadRequest)
		return
	}
	c := command{UserID: form.Get("user_id"), ChannelID: form.Get("channel_id"), Text: form.Get("text"), ResponseURL: form.Get("response_url")}
	a.onCommand(h, c, func(r *response) bool { return r != nil && platform.WriteJSON(w, r) == nil })
}

func (a *Adapter) servePress(w http.ResponseWriter, h platform.Handler, body []byte) {
	var p press
	form, err := url.ParseQuery(string(body))
	if err != nil || json.Unmarshal([]byte(form.Get("payload")), &p) != nil {
		platform.Refuse(w, http.StatusBadRequest)
	} else if !a.onPress(h, p) {
		platform.Refuse(w, http.StatusServiceUnavailable)
	}
}

func (a *Adapter) serveEvent(w http.ResponseWriter, h platform.Handler, body []byte) {
	var e event
	switch err := json.Unmarshal(body, &e); {
	case err != nil:
		platform.Refuse(w, http.StatusBadRequest)
	case e.Type == "url_verification":
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, e.Challenge)
	case !a.onEvent(h, e):
		platform.Refuse(w, http.StatusServiceUnavailable)
	}
}
