package people

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/internal/record"
)

// workspace is a Finder.
type workspace struct {
	accounts []Account
	err      error
}

func (w *workspace) find(match func(Account) bool) (Account, error) {
	if i := slices.IndexFunc(w.accounts, match); w.err == nil && i >= 0 {
		return w.accounts[i], nil
	} else if w.err != nil {
		return Account{}, w.err
	}
	return Account{}, ErrNoAccount
}

func (w *workspace) ByID(_ context.Context, id string) (Account, error) {
	return w.find(func(a Account) bool { return a.Address.ID == id })
}

func (w *workspace) ByEmail(_ context.Context, email string) (Account, error) {
	return w.find(func(a Account) bool { return a.Email == email })
}

func (w *workspace) ByUsername(_ context.Context, name string) (Account, error) {
	return w.find(func(a Account) bool { return a.Username == name })
}

func user(id, name, email string) Account {
	return Account{Address: message.Address{Platform: message.Slack, ID: id}, Username: name, Email: email}
}

func directory(c config.People, platforms ...string) *Directory {
	d := NewDirectory(record.NewSet(nil))
	d.Configure(&config.Config{People: c, TimeZone: "Europe/London", QuietHours: config.Default().QuietHours}, append(platforms, message.Slack))
	return d
}

var noon = time.Date(2026, 3, 28, 12, 0, 0, 0, time.UTC)

// owner searches as the bot does, and says where a login's messages would go.
func owner(t *testing.T, d *Directory, w *workspace, login string, at time.Time) string {
	d.QueueLookup(login)
	for range 2 {
		for _, s := range d.Due(at) {
			s.Run(t.Context(), map[string]Finder{message.Slack: w})
			d.Record(s, at)
		}
	}
	p, reach := d.Owner(login)
	if p == nil {
		return map[Reach]string{Nowhere: "nowhere", Searching: "searching"}[reach]
	}
	return p.Address().ID
}

func TestALoginIsMatchedInOrder(t *testing.T) {
	w := &workspace{accounts: []Account{user("UMAP", "m", "m@example.com"), user("UMAIL", "x", "bob@example.org"), user("UNAME", "bob", "")}}
	all := config.People{Map: map[string]string{"bob": "m@example.com"}, EmailDomain: "example.org", MatchUsername: true}
	for want, c := range map[string]config.People{
		"UMAP":            all,
		"UMAIL":           {EmailDomain: "example.org", MatchUsername: true},
		"UNAME":           {EmailDomain: "example.net", MatchUsername: true},
		"bob@example.net": {EmailDomain: "example.net"},
		"nowhere":         {},
	} {
		if got := owner(t, directory(c, message.Mail), w, "bob", noon); got != want {
			t.Errorf("with %+v it is %s, not %s", c, got, want)
		}
	}
	for _, login := range []string{`AD\bob`, "bob@AD.EXAMPLE.ORG"} {
		if got := owner(t, directory(config.People{EmailDomain: "example.org"}), w, login, noon); got != "UMAIL" {
			t.Errorf("%s is %s", login, got)
		}
	}
}

func TestAFailedLookUpIsNotAMissingAccount(t *testing.T) {
	d, w := directory(config.People{EmailDomain: "example.org"}, message.Mail), &workspace{err: errors.New("down")}
	if got := owner(t, d, w, "bob", noon); got != "searching" {
		t.Errorf("during an outage it is %s", got)
	}
	*w = workspace{accounts: []Account{user("UBOB", "bob", "bob@example.org")}}
	if got := owner(t, d, w, "bob", noon); got != "UBOB" {
		t.Errorf("afterwards it is %s", got)
	}
	w.err = errors.New("down")
	if got := owner(t, d, w, "bob", noon.Add(24*time.Hour)); got != "UBOB" {
		t.Errorf("during the next outage it is %s", got)
	}
	*w = workspace{}
	if got := owner(t, d, w, "bob", noon.Add(24*time.Hour)); got != "bob@example.org" {
		t.Errorf("once the account has closed it is %s", got)
	}
}

func TestChangingAProfileTakesNobodysLogin(t *testing.T) {
	d := directory(config.People{MatchUsername: true})
	bob := d.Upsert(user("UBOB", "bob", ""))
	d.Upsert(user("UEVE", "eve", ""))
	d.Upsert(user("UBOB", "robert", ""))
	d.Upsert(user("UEVE", "bob", ""))
	eve := d.Upsert(user("UEVE", "carol", ""))
	if !slices.Equal(d.Logins(bob), []string{"bob"}) || !slices.Equal(d.Logins(eve), []string{"eve"}) {
		t.Errorf("Bob has %q and Eve %q", d.Logins(bob), d.Logins(eve))
	}
}

func TestAGuestIsNotMatched(t *testing.T) {
	guest := user("UGUS", "gus", "")
	guest.Guest = true
	if got := owner(t, directory(config.People{MatchUsername: true}), &workspace{accounts: []Account{guest}}, "gus", noon); got != "nowhere" {
		t.Errorf("got %s", got)
	}
}

func TestAdminRightsRestOnAnIDOrAProof(t *testing.T) {
	d := directory(config.People{Admins: []string{"UADA", "alice", "bob@example.org"}, EmailDomain: "example.org", MatchUsername: true})
	ada, alice, bob := user("UADA", "", ""), user("UALICE", "alice", "alice@example.org"), user("UBOB", "UADA", "bob@example.org")
	rights := func() (admins []bool) {
		for _, a := range []Account{ada, alice, bob} {
			d.Upsert(a)
			admins = append(admins, d.IsAdmin(a.Address))
		}
		return admins
	}
	if got := rights(); !slices.Equal(got, []bool{true, false, false}) {
		t.Errorf("by profiles alone: %v", got)
	}
	d.Link("alice", Link{Address: alice.Address, How: ByProof})
	if got := rights(); !slices.Equal(got, []bool{true, true, false}) {
		t.Errorf("after Alice's proof: %v", got)
	}
}

func TestAReloadDropsTheMatchesThatItNoLongerSupports(t *testing.T) {
	d := directory(config.People{MatchUsername: true})
	bob := d.Upsert(user("UBOB", "bob", ""))
	d.Link("rsmith", Link{Address: bob.Address(), How: ByProof})
	d.Configure(&config.Config{}, []string{message.Slack})
	if got := d.Logins(bob); !slices.Equal(got, []string{"rsmith"}) {
		t.Errorf("Bob has %q", got)
	}
}

// London's clocks go forward at 01:00 UTC on the 29th.
func TestQuietHoursFollowThePersonsClock(t *testing.T) {
	d := directory(config.People{})
	for _, c := range []struct {
		zone  string
		after time.Duration
		quiet bool
	}{
		{"", 10*time.Hour - 1, false}, {"", 10 * time.Hour, true}, {"", 19*time.Hour - 1, true}, {"", 19 * time.Hour, false},
		{"Asia/Tokyo", 0, false}, {"Asia/Tokyo", time.Hour, true}, {"Not/AZone", time.Hour, false},
	} {
		if got := d.InQuietHours(&Person{Zone: c.zone}, noon.Add(c.after)); got != c.quiet {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if got := d.QuietEnds(nil, noon.Add(11*time.Hour)); !got.Equal(noon.Add(19 * time.Hour)) {
		t.Errorf("they end at %v", got)
	}
}

func on(platform string, a Account) Account {
	a.Address.Platform = platform
	return a
}

func TestANameOnAnotherPlatformTakesNoProvedPerson(t *testing.T) {
	d := directory(config.People{MatchUsername: true}, message.Mattermost)
	ada, bob := d.Upsert(user("UADA", "ada", "")), d.Upsert(user("UBOB", "bob", ""))
	d.Link("ada", Link{Address: ada.Address(), How: ByProof})
	if other := d.Upsert(on(message.Mattermost, user("x", "ada", ""))); other == ada || d.Owns(other, "ada") {
		t.Errorf("a namesake became %+v", other)
	}
	if d.Upsert(on(message.Mattermost, user("y", "bob", ""))) != bob || d.Address(bob).Platform != message.Mattermost {
		t.Errorf("Bob's two accounts weren't joined: %+v", bob)
	}
	d.Configure(d.cfg, []string{message.Slack})
	if got := d.Address(bob); got.ID != "UBOB" {
		t.Errorf("with Mattermost gone he is written to at %v", got)
	}
}

type counted struct {
	workspace
	calls int
}

func (c *counted) ByUsername(ctx context.Context, name string) (Account, error) {
	c.calls++
	return c.workspace.ByUsername(ctx, name)
}

func TestAPlatformThatIsDownIsAskedOnceAndHoldsUpNoOther(t *testing.T) {
	d, down := directory(config.People{MatchUsername: true}, message.Mattermost), &counted{workspace: workspace{err: errors.New("down")}}
	d.QueueLookup("aaron")
	d.QueueLookup("bob")
	for _, s := range d.Due(noon) {
		s.Run(t.Context(), map[string]Finder{message.Slack: &workspace{accounts: []Account{user("UBOB", "bob", "")}}, message.Mattermost: down})
		d.Record(s, noon)
	}
	if _, reach := d.Owner("bob"); reach != Reachable || down.calls != 1 {
		t.Errorf("Bob's reach is %v, after %d calls to the platform that is down", reach, down.calls)
	}
}

// shy is a workspace that won't talk about alice.
type shy struct{ *workspace }

func (s shy) ByEmail(ctx context.Context, email string) (Account, error) {
	if email == "alice@example.org" {
		return Account{}, ErrHidden
	}
	return s.workspace.ByEmail(ctx, email)
}

func TestAHiddenAccountHoldsUpNoOtherLookUp(t *testing.T) {
	d := directory(config.People{EmailDomain: "example.org"})
	d.QueueLookup("alice")
	d.QueueLookup("bob")
	for _, s := range d.Due(noon) {
		s.Run(t.Context(), map[string]Finder{message.Slack: shy{&workspace{accounts: []Account{user("UBOB", "bob", "bob@example.org")}}}})
		d.Record(s, noon)
	}
	if _, reach := d.Owner("bob"); reach != Reachable {
		t.Error("bob wasn't found")
	}
}

func TestAHiddenAccountIsNeverClosedAndIsNotAskedForForEver(t *testing.T) {
	d := directory(config.People{EmailDomain: "example.org"}, message.Mail)
	bob := d.Upsert(user("UBOB", "bob", "bob@example.org"))
	w := &workspace{err: ErrHidden}
	for _, step := range []struct {
		after time.Duration
		carol string
	}{{0, "searching"}, {hiddenPatience - time.Second, "searching"}, {hiddenPatience, "carol@example.org"}, {24 * time.Hour, "carol@example.org"}} {
		if got := owner(t, d, w, "carol", noon.Add(step.after)); got != step.carol {
			t.Errorf("after %v, carol is %s", step.after, got)
		}
		if got := owner(t, d, w, "bob", noon.Add(step.after)); got != "UBOB" || bob.Gone() {
			t.Errorf("after %v, bob is %s", step.after, got)
		}
	}
}
