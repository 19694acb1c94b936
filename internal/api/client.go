package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"gpubot/internal/fleet"
)

// The kinds of failure, for errors.Is. Each error's own text names the cause and the fix.
var (
	// ErrUnreachable is worth a retry: the bot is down, restarting or can't store anything.
	ErrUnreachable = errors.New("the bot can't be reached")
	// ErrRefused isn't worth a retry: the address, the token or the request is wrong.
	ErrRefused = errors.New("the request was refused")
	// ErrEnded means that a run has no place in line any more.
	ErrEnded = errors.New("the run has ended")
	// ErrNoHostLeft means that a run has declined every host that could meet it, and so has ended.
	ErrNoHostLeft = errors.New("no host is left")
)

type failure struct {
	kind error
	text string
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

func failf(kind error, format string, args ...any) error {
	return &failure{kind, fmt.Sprintf(format, args...)}
}

// Header is on every answer of the API, so that a proxy's or a stranger's can be told from the bot's.
const Header = "Gpubot-Api"

const maxAnswer = 256 << 20

// Client asks a running bot. It is safe for concurrent use.
type Client struct {
	base  *url.URL
	token string
	// broken is why the URL or the token can't be used at all.
	broken error
	http   *http.Client
	// PollEvery is how often a waiting run asks for its turn. Set it before use.
	PollEvery time.Duration
}

// NewClient returns a client for the bot at a URL, or at "host:port" over plain
// HTTP. The token may be empty. A malformed URL is reported by each call.
func NewClient(server, token string) *Client {
	c := &Client{token: strings.TrimSpace(token), PollEvery: time.Second, http: &http.Client{
		Timeout: 30 * time.Second,
		// A redirect would drop the token or the body, or hand them to someone else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	base, err := url.Parse(server)
	switch {
	case err != nil || !isWebAddress(base):
		c.broken = failf(ErrRefused, "--server needs the bot's web address, such as https://gpubot.example.org")
	case strings.ContainsFunc(c.token, unicode.IsControl):
		c.broken = failf(ErrRefused, "GPUBOT_TOKEN has a line break or a control character in it. Set it to the token alone")
	default:
		c.base = &url.URL{Scheme: base.Scheme, Host: base.Host, Path: strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api/v1/status")}
	}
	return c
}

func isWebAddress(u *url.URL) bool {
	knownScheme := u.Scheme == "http" || u.Scheme == "https"
	return knownScheme && u.Hostname() != ""
}

// Hosts returns every host as the bot sees it now.
func (c *Client) Hosts(ctx context.Context) ([]*fleet.Host, error) {
	var status Status
	if err := c.call(ctx, http.MethodGet, "status", nil, &status); err != nil {
		return nil, err
	}
	return status.Snapshots(), nil
}

// call sends body, unless it is nil, and reads the answer.
func (c *Client) call(ctx context.Context, method, path string, body, answer any) error {
	if c.broken != nil {
		return c.broken
	}
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+"/api/v1/"+path, &sent)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.unreachable(ctx, err)
	}
	defer response.Body.Close()
	if response.Header.Get(Header) == "" {
		return c.notFromBot(response)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return c.unreachable(ctx, err)
	}
	if response.StatusCode != http.StatusOK {
		return c.refusal(response, data)
	}
	if err := json.Unmarshal(data, answer); err != nil {
		return failf(ErrRefused, "the answer of %s can't be read (%v). Use the same version of gpubot as the bot", c.base, err)
	}
	return nil
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return failf(ErrUnreachable, "can't reach the bot at %s: %v. Check the address, and that `gpubot serve` is running there", c.base, err)
}

// notFromBot explains an answer that didn't come from the bot.
func (c *Client) notFromBot(response *http.Response) error {
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return failf(ErrUnreachable, "can't reach the bot at %s: the server in front of it answers %s. Check that `gpubot serve` is running",
			c.base, response.Status)
	}
	if to, err := response.Location(); err == nil {
		to.RawQuery, to.User = "", nil
		return failf(ErrRefused, "%s redirects to %s. Give --server the bot's final address", c.base, to.Redacted())
	}
	return failf(ErrRefused, "%s is not a gpubot: it answers %s, without gpubot's API. Give --server the address of the bot's page", c.base, response.Status)
}

func (c *Client) refusal(response *http.Response, data []byte) error {
	var f Failure
	if json.Unmarshal(data, &f) != nil || f.Message == "" {
		f.Message = "the bot answers " + response.Status
	}
	kind := ErrRefused
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized && c.token == "":
		return failf(ErrRefused, "the bot at %s needs a token. Get yours with `/gpus token` in chat, and put it in GPUBOT_TOKEN", c.base)
	case code == http.StatusGone:
		kind = ErrEnded
	case code == http.StatusConflict:
		kind = ErrNoHostLeft
	case code >= http.StatusInternalServerError:
		kind = ErrUnreachable
	}
	return failf(kind, "%s", f.Message)
}
