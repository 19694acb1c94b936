package platform

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"gpubot/internal/message"
	"gpubot/internal/people"
)

// accountLife is how long a change to an account, such as becoming a guest, can go unseen.
const accountLife = 10 * time.Minute

// AccountCache finds out who is behind each request, with a cache.
type AccountCache struct {
	Finder people.Finder
	Log    *slog.Logger

	flights singleflight.Group
	mu      sync.Mutex
	known   map[string]knownAccount
}

type knownAccount struct {
	people.Account
	until time.Time
}

// Ask fills in r.From and hands r to h. If the account can't be looked up, h
// never sees r, because it could be a guest's, and the reply says so.
func (a *AccountCache) Ask(ctx context.Context, h Handler, userID string, r Request) Reply {
	var err error
	switch r.From, err = a.account(ctx, userID); {
	case errors.Is(err, people.ErrNoAccount):
		return Reply{Private: message.Newf("I only take commands from people with an active account here.")}
	case err != nil:
		a.Log.Warn("can't look up who sent a command", "user", userID, "error", err)
		return Reply{Private: message.Newf("I couldn't look up your chat account just now, so I've done nothing. Please try again in a minute.")}
	}
	r.Text = strings.ReplaceAll(r.Text, ZeroWidth, "") // it may have been copied from the bot's own words
	reply := h.Handle(ctx, r)
	if r.Channel.ID == "" {
		reply.Public = nil
	}
	return reply
}

func (a *AccountCache) account(ctx context.Context, id string) (people.Account, error) {
	a.mu.Lock()
	k := a.known[id]
	a.mu.Unlock()
	if time.Now().Before(k.until) {
		return k.Account, nil
	}
	found, err, _ := a.flights.Do(id, func() (any, error) {
		account, err := a.Finder.ByID(context.WithoutCancel(ctx), id)
		if err == nil {
			a.remember(id, account)
		}
		return account, err
	})
	return found.(people.Account), err
}

func (a *AccountCache) remember(id string, account people.Account) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known == nil {
		a.known = map[string]knownAccount{}
	}
	now := time.Now()
	maps.DeleteFunc(a.known, func(_ string, k knownAccount) bool { return now.After(k.until) })
	a.known[id] = knownAccount{account, now.Add(accountLife)}
}

// NotShared is added to a private reply whose public part could not be posted.
func NotShared(m message.Message) message.Message {
	m.Blocks = m.Blocks[:len(m.Blocks):len(m.Blocks)]
	m.Sayf("I couldn't post this in the channel, so only you can see it.")
	return m
}
