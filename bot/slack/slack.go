// Package slack connects the bot to one Slack workspace, by Socket Mode or by signed HTTP.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"

	"gpubot/bot/platform"
	"gpubot/internal/message"
)

// Options configures an Adapter.
type Options struct {
	// BotToken is required. With AppToken the adapter uses Socket Mode; without
	// it, signed HTTP, which needs SigningSecret.
	BotToken, AppToken, SigningSecret string
	// APIURL is where the Web API's methods are. Empty means Slack's own.
	APIURL string
	Log    *slog.Logger
}

// Adapter is a platform.Adapter for Slack.
type Adapter struct {
	api           *slack.Client
	apiURL        *url.URL
	client        *http.Client
	socketMode    bool
	signingSecret string
	log           *slog.Logger
	askers        platform.AccountCache
	tasks         platform.Tasks
	self          atomic.Pointer[slack.AuthTestResponse]
}

var _ interface {
	platform.Adapter
	platform.Checker
	platform.Pinner
	platform.Uploader
} = (*Adapter)(nil)

// scopes are the bot token's scopes that the adapter uses.
var scopes = []string{"channels:join", "chat:write", "commands", "files:write", "im:history", "im:write", "pins:write", "users:read", "users:read.email"}

// New checks the options. It makes no network call.
func New(o Options) (*Adapter, error) {
	switch {
	case o.BotToken == "":
		return nil, errors.New("slack.bot_token is missing: copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page")
	case strings.HasPrefix(o.BotToken, "xapp-") || strings.HasPrefix(o.AppToken, "xoxb-"):
		return nil, errors.New("the Slack tokens are mixed up: slack.bot_token starts with xoxb-, and slack.app_token with xapp-, so swap them")
	case o.AppToken == "" && o.SigningSecret == "":
		return nil, errors.New("slack needs app_token (for Socket Mode) or signing_secret (for HTTP): both are on the app's Basic Information page")
	}
	apiURL, err := platform.BaseURL("slack.api_url", cmp.Or(o.APIURL, slack.APIURL))
	if err != nil {
		return nil, err
	}
	a := &Adapter{
		apiURL: apiURL, client: platform.NewClient(), socketMode: o.AppToken != "", signingSecret: o.SigningSecret,
		log: cmp.Or(o.Log, slog.Default()).With("platform", message.Slack),
	}
	a.api = slack.New(o.BotToken, slack.OptionAppLevelToken(o.AppToken), slack.OptionAPIURL(apiURL.String()+"/"), slack.OptionHTTPClient(a.client))
	a.askers.Finder, a.askers.Log = a, a.log
	return a, nil
}

// Run implements platform.Adapter. Without Socket Mode it only verifies the token.
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	defer a.client.CloseIdleConnections()
	defer a.tasks.Wait()
	return platform.StayConnected(ctx, a.log, func(ctx context.Context) error {
		if _, err := a.identify(ctx); err != nil {
			return err
		}
		if a.socketMode {
			return a.listen(ctx, h)
		}
		<-ctx.Done()
		return nil
	})
}

// Check implements platform.Checker. It verifies the tokens and the scopes.
func (a *Adapter) Check(ctx context.Context) error {
	self, botErr := a.identify(ctx)
	if _, known := errors.AsType[platform.SetupError](botErr); botErr != nil && !known {
		return fmt.Errorf("%w; check that this machine can reach %s (set HTTPS_PROXY if it needs a proxy)", botErr, a.apiURL)
	}
	// A proxy may drop the header, which says nothing about the scopes.
	if botErr == nil && self.Header.Get("X-OAuth-Scopes") != "" {
		granted := strings.Split(strings.ReplaceAll(self.Header.Get("X-OAuth-Scopes"), " ", ""), ",")
		if missing := slices.DeleteFunc(slices.Clone(scopes), func(s string) bool { return slices.Contains(granted, s) }); len(missing) > 0 {
			botErr = missingScopes(strings.Join(missing, ", "))
		}
	}
	if !a.socketMode {
		return botErr
	}
	_, _, err := a.api.StartSocketModeContext(ctx)
	return errors.Join(botErr, appTokenError(err))
}

func (a *Adapter) identify(ctx context.Context) (*slack.AuthTestResponse, error) {
	self, err := a.api.AuthTestContext(ctx)
	if err != nil {
		return nil, apiError("auth.test", err)
	}
	a.self.Store(self)
	return self, nil
}

// refusal returns the code with which Slack refused a call, or "".
func refusal(err error) string {
	e, _ := errors.AsType[slack.SlackErrorResponse](err)
	return e.Err
}

func badToken(err error) bool {
	return slices.Contains([]string{"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type"}, refusal(err))
}

func missingScopes(names string) error {
	return platform.SetupError("the Slack app lacks the scopes " + names + ": add them under OAuth & Permissions, Bot Token Scopes, then reinstall the app")
}

// apiError explains the failure of a call made with the bot token.
func apiError(method string, err error) error {
	if limit, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return &message.RetryAfterError{Wait: max(limit.RetryAfter, time.Second)}
	}
	if e, _ := errors.AsType[slack.StatusCodeError](err); e.Code == http.StatusTooManyRequests {
		return platform.RateLimited(nil)
	}
	if e, _ := errors.AsType[slack.SlackErrorResponse](err); e.Err == "missing_scope" {
		return missingScopes(cmp.Or(e.Needed, "for "+method))
	}
	if badToken(err) {
		return platform.SetupError("Slack refused slack.bot_token (" + refusal(err) + "): reinstall the app, and copy the Bot User OAuth Token (xoxb-…) from its OAuth & Permissions page")
	}
	return fmt.Errorf("calling Slack's %s: %w", method, err)
}

// appTokenError explains a failure to open a socket.
func appTokenError(err error) error {
	switch {
	case err == nil:
		return nil
	case badToken(err) || refusal(err) == "missing_scope":
		return platform.SetupError("Slack refused slack.app_token (" + refusal(err) + "): under Basic Information, App-Level Tokens, generate one (xapp-…) with the scope connections:write")
	}
	return apiError("apps.connections.open", err)
}
