package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"gpubot/bot/platform"
	"gpubot/internal/app"
	"gpubot/internal/config"
	"gpubot/internal/engine"
	"gpubot/internal/message"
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
	switch {
	case err != nil || got == healthy:
		return err
	case got == hung:
		return engine.ErrHung
	case got == shutOut:
		return engine.ErrTokenRefused
	}
	return fmt.Errorf("something else answers, with HTTP status %d", got.status)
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
	hung    = answer{http.StatusServiceUnavailable, engine.ErrHung.Error()}
	shutOut = answer{http.StatusServiceUnavailable, engine.ErrTokenRefused.Error()}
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
func checkPort(ctx context.Context, cfg *config.Config, p app.Platforms) []Finding {
	if strings.HasSuffix(cfg.Listen, ":0") {
		return []Finding{Listen.ok(cfg.Listen, "the bot takes any free port")}
	}
	if inUse(cfg.State) {
		// A refused token has a check of its own.
		if err := Health(ctx, cfg.Listen); err != nil && !errors.Is(err, engine.ErrTokenRefused) {
			return []Finding{Listen.fail(cfg.Listen, fmt.Sprintf("a bot has the state file, but doesn't answer here (%v)", err),
				"If listen has changed, restart the bot. If it is only starting, try again.")}
		}
		return append([]Finding{Listen.ok(cfg.Listen, "the bot is running")}, checkCallbacks(ctx, cfg, p, nil)...)
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return []Finding{Listen.fail(cfg.Listen, fmt.Sprintf("the bot couldn't listen here (%v)", errors.Unwrap(err)),
			"Stop what is using that port, or set listen to another, such as 127.0.0.1:8081.")}
	}
	// The random body proves that this process answered. The 401 tells a real caller that it wasn't served.
	own := answer{http.StatusUnauthorized, rand.Text()}
	server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, own.body, own.status)
	})}
	defer listener.Close()
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // a failure shows as no answer
	return append([]Finding{Listen.ok(cfg.Listen, "the port is free; the bot isn't running")}, checkCallbacks(ctx, cfg, p, &own)...)
}

// checkCallbacks calls public_url as chat servers will. It expects own, or if that is nil the bot's answers.
func checkCallbacks(ctx context.Context, cfg *config.Config, p app.Platforms, own *answer) (findings []Finding) {
	var paths []string
	noURL := "there is no public_url, so the way in can't be checked"
	for _, name := range message.ChatNames() {
		chat, ok := p.Chats[name].(platform.Checker)
		if !ok {
			continue
		}
		c := chat.Callbacks(cfg)
		paths = append(paths, c.Paths...)
		if c.Warning != "" {
			findings = append(findings, Callback.warn(cfg.PublicURL, c.Warning, c.Fix))
		}
		if c.WithoutURL != "" {
			noURL += ", and " + c.WithoutURL
		}
	}
	try := func(method, path string, want answer) error {
		if own != nil {
			want = *own
		}
		got, err := fetch(ctx, platform.NewClient(), method, strings.TrimRight(cfg.PublicURL, "/")+path)
		if err == nil && got != want && got != shutOut {
			err = fmt.Errorf("%s gets HTTP status %d, which isn't gpubot's answer", path, got.status)
		}
		return err
	}
	fix := "Point public_url, and any proxy or firewall, at " + cfg.Listen + ". If this machine just can't call its own public address, ignore this."
	if platform.OnLoopback("//"+cfg.Listen) && !platform.OnLoopback(cfg.PublicURL) {
		fix = `With no proxy in front, listen must be open to other machines, as in listen: ":8080". ` + fix
	}
	switch {
	case cfg.PublicURL == "" && len(paths) > 0:
		return append(findings, Callback.warn("", noURL, "Set public_url to the address at which the chat server reaches the bot."))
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
