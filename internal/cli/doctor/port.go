package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gpubot/bot/platform"
	"gpubot/internal/config"
)

// Health returns nil if a bot answers at a `listen` address on this machine.
func Health(ctx context.Context, listen string) error {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	direct := &http.Client{Timeout: platform.Timeout, Transport: &http.Transport{}} // through no proxy
	got, err := fetch(ctx, direct, http.MethodGet, "http://"+net.JoinHostPort(host, port)+healthPath)
	if err == nil && got != healthy {
		err = fmt.Errorf("something else answers, with HTTP status %d", got.status)
	}
	return err
}

const healthPath = "/healthz"

// answer is enough of a response to tell who gave it.
type answer struct {
	status int
	body   string
}

// What a running bot says to a health check, and to a chat request with no proof.
var (
	healthy = answer{http.StatusOK, "ok"}
	refused = answer{http.StatusUnauthorized, http.StatusText(http.StatusUnauthorized)}
)

func fetch(ctx context.Context, client *http.Client, method, address string) (answer, error) {
	defer client.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return answer{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{}, errors.Unwrap(err) // without the address
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 256))
	return answer{response.StatusCode, strings.TrimSpace(string(body))}, err
}

// checkPort checks `listen`, and that `public_url` leads to it. With no bot
// running, it holds the port itself for as long as that takes.
func checkPort(ctx context.Context, cfg *config.Config) []Finding {
	if strings.HasSuffix(cfg.Listen, ":0") {
		return []Finding{Listen.ok(cfg.Listen, "the bot takes any free port")}
	}
	if inUse(cfg.State) {
		if err := Health(ctx, cfg.Listen); err != nil {
			return []Finding{Listen.fail(cfg.Listen, fmt.Sprintf("a bot has the state file, but doesn't answer here (%v)", err),
				"If listen has changed, restart the bot. If it is only starting, try again.")}
		}
		return append([]Finding{Listen.ok(cfg.Listen, "the bot is running")}, checkCallbacks(ctx, cfg, nil)...)
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return []Finding{Listen.fail(cfg.Listen, fmt.Sprintf("the bot couldn't listen here (%v)", errors.Unwrap(err)),
			"Stop what is using that port, or set listen to another, such as 127.0.0.1:8081.")}
	}
	// Only this process can give this answer. Its status keeps a real request from counting as served.
	own := answer{http.StatusUnauthorized, rand.Text()}
	server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, own.body, own.status)
	})}
	defer listener.Close()
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // a failure shows as no answer
	return append([]Finding{Listen.ok(cfg.Listen, "the port is free; the bot isn't running")}, checkCallbacks(ctx, cfg, &own)...)
}

// checkCallbacks calls public_url as chat servers will. It expects own, or if that is nil the bot's answers.
func checkCallbacks(ctx context.Context, cfg *config.Config, own *answer) (findings []Finding) {
	var paths []string
	if cfg.Slack != nil && cfg.Slack.AppToken == "" {
		paths = append(paths, "/slack/commands", "/slack/actions", "/slack/events")
		if strings.HasPrefix(cfg.PublicURL, "http:") && cfg.Slack.APIURL == "" {
			findings = append(findings, Callback.warn(cfg.PublicURL, "Slack calls only https addresses", "Put a proxy with TLS in front of the bot, or use Socket Mode."))
		}
	}
	if m := cfg.Mattermost; m != nil && len(m.CommandToken) > 0 {
		paths = append(paths, "/mattermost/commands", "/mattermost/actions")
		if onLoopback(cfg.PublicURL) && !onLoopback(m.URL) {
			findings = append(findings, Callback.warn(cfg.PublicURL, "only this machine can reach that address", "Unless Mattermost runs here, set public_url to an address that it can reach."))
		}
	}
	try := func(method, path string, want answer) error {
		if own != nil {
			want = *own
		}
		got, err := fetch(ctx, platform.NewClient(), method, strings.TrimRight(cfg.PublicURL, "/")+path)
		if err == nil && got != want {
			err = fmt.Errorf("%s gets HTTP status %d, which isn't gpubot's answer", path, got.status)
		}
		return err
	}
	fix := "Point public_url, and any proxy or firewall, at " + cfg.Listen + ". If this machine just can't call its own public address, ignore this."
	if onLoopback("//"+cfg.Listen) && !onLoopback(cfg.PublicURL) {
		fix = `With no proxy in front, listen must be open to other machines, as in listen: ":8080". ` + fix
	}
	switch {
	case cfg.PublicURL == "" && len(paths) > 0:
		detail := "there is no public_url, so the way in can't be checked"
		if cfg.Mattermost != nil {
			detail += ", and Mattermost would show no buttons"
		}
		return append(findings, Callback.warn("", detail, "Set public_url to the address at which the chat server reaches the bot."))
	case cfg.PublicURL == "":
		return nil
	case len(paths) == 0:
		if err := try(http.MethodGet, healthPath, healthy); err != nil {
			return append(findings, Callback.warn(cfg.PublicURL, fmt.Sprintf("links to the page won't work (%v)", err), fix))
		}
	}
	for _, path := range paths {
		if err := try(http.MethodPost, path, refused); err != nil {
			return append(findings, Callback.fail(cfg.PublicURL, fmt.Sprintf("it doesn't lead to the bot (%v)", err), fix))
		}
	}
	return append(findings, Callback.ok(cfg.PublicURL, "it leads to the bot, from this machine"))
}

func onLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
