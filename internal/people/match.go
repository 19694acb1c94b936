package people

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"cmp"

	"gpubot/internal/message"
)

// Query is one way to look for a login's account. One of ID, Email and Username is set.
type Query struct {
	// How is empty for a check that a known account still exists.
	How How
	// Platform is empty for a query that suits any.
	Platform            string
	ID, Email, Username string
}

// queryFor reads an entry of people.map or people.admins.
func queryFor(entry string, how How) Query {
	if user, ok := message.ParseUserID(entry); ok {
		return Query{How: how, Platform: user.Platform, ID: user.ID}
	}
	if strings.Index(entry, "@") > 0 {
		return Query{How: how, Email: entry}
	}
	return Query{How: how, Username: strings.TrimPrefix(entry, "@")}
}

func (q Query) key() string {
	switch {
	case q.ID != "":
		return "id:" + q.Platform + ":" + q.ID
	case q.Email != "":
		return "email:" + strings.ToLower(q.Email)
	}
	return "username:" + strings.ToLower(q.Username)
}

// adminPrefix makes an admin's id or address into a made-up login, so that it is looked up like any other.
const adminPrefix = "admin:"

func adminKey(entry string) string {
	if queryFor(entry, "").Username == entry {
		return entry
	}
	return adminPrefix + entry
}

// chatQueries are the ways that the config allows for a login, in order.
func (d *Directory) chatQueries(login string) []Query {
	if entry, ok := strings.CutPrefix(login, adminPrefix); ok {
		return []Query{queryFor(entry, ByMap)}
	}
	if d.Mapped(login) {
		return []Query{queryFor(d.cfg.People.Map[login], ByMap)}
	}
	var queries []Query
	if address := d.emailOf(login); address != "" {
		queries = append(queries, Query{How: ByEmail, Email: address})
	}
	if d.cfg.People.MatchUsername {
		queries = append(queries, Query{How: ByUsername, Username: login})
	}
	return queries
}

// queries are the look-ups to make for a login on the running platforms: for
// one with a link, a check that the account is still there.
func (d *Directory) queries(login string) []Query {
	var queries []Query
	for _, platform := range d.platforms {
		if strings.HasPrefix(login, accountPrefix) {
			if id, ok := strings.CutPrefix(login, accountPrefix+platform+":"); ok {
				queries = append(queries, Query{Platform: platform, ID: id})
			}
		} else if link, ok := d.Holder(login, platform); ok {
			queries = append(queries, Query{Platform: platform, ID: link.Address.ID})
		} else if platform == message.Terminal && !strings.HasPrefix(login, adminPrefix) {
			queries = append(queries, Query{How: ByMap, Platform: platform, Username: login})
		} else {
			for _, q := range d.chatQueries(login) {
				if q.Platform == "" || q.Platform == platform {
					q.Platform = platform
					queries = append(queries, q)
				}
			}
		}
	}
	return queries
}

// emailOf is a login's e-mail address according to the config.
func (d *Directory) emailOf(login string) string {
	if entry, ok := strings.CutPrefix(login, adminPrefix); ok {
		return queryFor(entry, "").Email
	}
	if address := queryFor(d.cfg.People.Map[login], "").Email; address != "" || d.cfg.People.EmailDomain == "" {
		return address
	}
	// Directory services give logins such as alice@AD.EXAMPLE.ORG and AD\alice.
	name, _, _ := strings.Cut(login[strings.LastIndexByte(login, '\\')+1:], "@")
	return name + "@" + d.cfg.People.EmailDomain
}

// Email is the address that replies to a person should go to, if one is known.
func (d *Directory) Email(p *Person) string {
	if logins := d.Logins(p); p.Email == "" && len(logins) > 0 {
		return d.emailOf(logins[0])
	}
	return p.Email
}

type match struct {
	login string
	query Query
}

// matches returns the logins whose look-ups would find this account.
func (d *Directory) matches(a Account) []match {
	if a.Address.Platform == message.Terminal {
		return []match{{a.Address.ID, Query{How: ByMap, Username: a.Address.ID}}}
	}
	var found []match
	own := []Query{{Platform: a.Address.Platform, ID: a.Address.ID}, {Email: a.Email}, {Username: a.Username}}
	local, _, _ := strings.Cut(strings.ToLower(a.Email), "@")
	for _, q := range own {
		for _, login := range append(slices.Clone(d.mapped[q.key()]), local, a.Username) {
			for _, candidate := range d.chatQueries(login) {
				if login != "" && candidate.key() == q.key() {
					found = append(found, match{login, candidate})
				}
			}
		}
	}
	return found
}

// QueueLookup asks for a login to be looked up, unless it has been.
func (d *Directory) QueueLookup(login string) {
	if _, ok := d.searched[login]; !ok {
		d.searched[login] = time.Time{}
	}
}

// accountPrefix makes an account into a made-up login, whose look-up shows whether it still exists.
const accountPrefix = "account:"

// RecheckPeriodically asks for a person's accounts to be looked up from time to time.
func (d *Directory) RecheckPeriodically(p *Person) {
	for _, a := range p.Addresses {
		d.QueueLookup(accountPrefix + a.String())
	}
}

// Recheck asks for an account to be looked up now. A refused message may mean that it has been closed.
func (d *Directory) Recheck(a message.Address) {
	if d.At(a) != nil {
		d.searched[accountPrefix+a.String()] = time.Time{}
	}
}

// Search is the look-ups for one login, and then their results.
type Search struct {
	Login   string
	queries []Query
	// found has the account for each query that was answered: nil if nobody matches.
	found map[Query]*Account
	// down is shared by the searches of one round, so that a platform which can't
	// answer is asked once, and holds up no other.
	down map[string]error
	// outage is set when some platform failed for a reason other than ErrHidden.
	outage bool
	// Err is set when some platform couldn't answer.
	Err error
}

// searchAgain is how often a login is looked up again, which picks up new
// accounts, deactivated ones and changed time zones.
const searchAgain = 6 * time.Hour

// hiddenPatience is how long a hidden account is asked for, before it is left as it is until the next search.
const hiddenPatience = 10 * time.Minute

// Due returns a round of searches, to be run one after another.
func (d *Directory) Due(now time.Time) []*Search {
	var due []*Search
	down := map[string]error{}
	for login, at := range d.searched {
		if at.IsZero() || now.Sub(at) > searchAgain {
			due = append(due, &Search{Login: login, queries: d.queries(login), down: down})
		}
	}
	// Those who can't be reached yet come first.
	slices.SortFunc(due, func(a, b *Search) int {
		return cmp.Or(len(d.Links(a.Login))-len(d.Links(b.Login)), strings.Compare(a.Login, b.Login))
	})
	return due
}

// Run makes the look-ups, on each platform until one finds an account. It
// touches no directory, so it needs no lock.
func (s *Search) Run(ctx context.Context, finders map[string]Finder) {
	s.found = map[Query]*Account{}
	var finished string
	for _, q := range s.queries {
		if q.Platform == finished {
			continue
		}
		account, err := Account{}, s.down[q.Platform]
		if err == nil {
			account, err = q.run(ctx, finders[q.Platform])
		}
		switch {
		case errors.Is(err, ErrNoAccount):
			s.found[q] = nil
		case errors.Is(err, ErrHidden):
			s.Err, finished = errors.Join(s.Err, err), q.Platform
		case err != nil:
			s.outage = true
			s.Err, finished, s.down[q.Platform] = errors.Join(s.Err, err), q.Platform, err
		default:
			s.found[q], finished = &account, q.Platform
		}
	}
}

func (q Query) run(ctx context.Context, f Finder) (Account, error) {
	switch {
	case q.ID != "":
		return f.ByID(ctx, q.ID)
	case q.Email != "":
		return f.ByEmail(ctx, q.Email)
	}
	return f.ByUsername(ctx, q.Username)
}

// Record takes in a finished search. One that failed stays due.
func (d *Directory) Record(s *Search, now time.Time) {
	for _, q := range s.queries {
		account, answered := s.found[q]
		isRecheck := q.How == ""
		guestsAllowed := d.cfg.People.AllowGuests || q.How == ByMap
		switch {
		case account != nil && isRecheck:
			d.register(*account, nil)
		case account != nil && (guestsAllowed || !account.Guest):
			d.register(*account, []string{s.Login})
			d.linkIfFree(s.Login, account.Address, q)
		case answered && isRecheck:
			d.markClosed(message.Address{Platform: q.Platform, ID: q.ID})
			if !strings.HasPrefix(s.Login, accountPrefix) {
				return // search afresh, now that the link is gone
			}
		}
	}
	onlyHidden := s.Err != nil && !s.outage
	if onlyHidden && d.hiddenSince[s.Login].IsZero() {
		d.hiddenSince[s.Login] = now
	}
	givenUp := onlyHidden && now.Sub(d.hiddenSince[s.Login]) >= hiddenPatience
	if s.Err == nil || givenUp {
		d.searched[s.Login] = now
		delete(d.hiddenSince, s.Login)
	}
}
