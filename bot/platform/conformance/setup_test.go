package conformance

import (
	"net/http"
	"strings"
	"testing"

	"gpubot/bot/mattermost"
	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/test/testbed/chat"
)

var withCommand = []chat.Mode{chat.MattermostHTTP}

func (r *rig) setUp(change func(*mattermost.SetupOptions)) (mattermost.Installation, error) {
	o := mattermost.SetupOptions{URL: r.URL + "/", AdminToken: r.AdminToken}
	if r.Mode.Inbound() {
		o.PublicURL = r.port.URL
	}
	if change != nil {
		change(&o)
	}
	return mattermost.Setup(r.t.Context(), o)
}

// use runs the bot on nothing but what Setup returned, and tries each thing that it was set up for.
func (r *rig) use(in mattermost.Installation, err error) mattermost.Installation {
	r.t.Helper()
	r.ok(err)
	r.stop()
	r.start(r.build(func(c *config.Config) {
		c.Mattermost.Token, c.Mattermost.CommandToken = config.Secret(in.Token), nil
		for _, token := range in.CommandTokens {
			c.Mattermost.CommandToken = append(c.Mattermost.CommandToken, config.Secret(token))
		}
	}))
	r.ok(r.adapter.Check(r.t.Context()))
	same(r.t, "the answer", r.Command(r.alice, "free").Text, "Heard: free")
	r.send(message.Envelope{To: r.Lab.Address, Message: offer()})
	return in
}

func (r *rig) uninstall() {
	r.stop()
	r.Uninstall()
}

func TestSetupTakesABareServerToAWorkingBotAndCanRunAgain(t *testing.T) {
	each(t, mattermostModes, func(t *testing.T, r *rig) {
		r.uninstall()
		first := r.use(r.setUp(nil))
		same(t, "the teams", first.Teams, []string{"lab"})
		same(t, "the notes", first.Notes, nil)
		same(t, "it made a command", len(first.CommandTokens) == 1, r.Mode.Inbound())

		r.stop()
		r.DisableBot()
		r.Set(func(p *chat.Policy) { p.NoBots = true })
		same(t, "the second run's command tokens", r.use(r.setUp(nil)).CommandTokens, first.CommandTokens)
		r.use(first, nil)
	})
}

func TestSetupFinishesWhatAFailedRunBegan(t *testing.T) {
	each(t, withCommand, func(t *testing.T, r *rig) {
		r.uninstall()
		failures := 0
		for ; ; failures++ {
			r.Fail(chat.Fault{After: failures, Status: http.StatusBadGateway})
			_, err := r.setUp(nil)
			r.Heal()
			if err == nil {
				break
			}
			r.use(r.setUp(nil))
			r.uninstall()
		}
		same(t, "the calls at which it was stopped", failures, 9)
	})
}

func TestSetupTakesOverAnotherGpusCommandOnlyWhenAsked(t *testing.T) {
	each(t, withCommand, func(t *testing.T, r *rig) {
		r.uninstall()
		_, err := r.setUp(func(o *mattermost.SetupOptions) { o.PublicURL = r.port.URL + "/old" })
		r.ok(err)
		_, err = r.setUp(nil)
		is(t, "unasked", err, mattermost.ErrCommandTaken)
		r.use(r.setUp(func(o *mattermost.SetupOptions) { o.Replace = true }))
	})
}

func TestSetupAsksWhichOfSeveralTeamsAndGivesEachItsOwnToken(t *testing.T) {
	each(t, withCommand, func(t *testing.T, r *rig) {
		r.uninstall()
		r.AddTeam("speech")
		_, err := r.setUp(nil)
		mentions(t, err, "several teams", "lab, speech")
		in := r.use(r.setUp(func(o *mattermost.SetupOptions) { o.Teams = []string{"Speech", "lab", "speech"} }))
		same(t, "the teams", in.Teams, []string{"speech", "lab"})
		same(t, "tokens", len(in.CommandTokens), 2)
	})
}

func TestSetupNamesWhatStandsInItsWay(t *testing.T) {
	each(t, withCommand, func(t *testing.T, r *rig) {
		refused := func(want string, change func(*mattermost.SetupOptions)) {
			t.Helper()
			_, err := r.setUp(change)
			mentions(t, err, want)
			r.holdsNoSecret("the error", err.Error())
		}
		refused("not a system admin", func(o *mattermost.SetupOptions) { o.AdminToken = r.BotToken })
		refused("Personal Access Tokens", func(o *mattermost.SetupOptions) { o.AdminToken = "wrong" })
		refused("mattermost.url must be", func(o *mattermost.SetupOptions) { o.URL = "chat" })
		refused("public_url must be", func(o *mattermost.SetupOptions) { o.PublicURL = "gpubot:8080" })
		refused("the teams are lab", func(o *mattermost.SetupOptions) { o.Teams = []string{"labs"} })
		r.uninstall()
		r.Set(func(p *chat.Policy) { p.NoBots = true })
		refused("Enable Bot Account Creation", nil)
		r.AddUser(chat.User{Name: "gpubot"})
		refused("a person's account", nil)
	})
}

func TestSetupNotesTheSettingsThatItLeavesToTheAdmin(t *testing.T) {
	each(t, withCommand, func(t *testing.T, r *rig) {
		r.uninstall()
		r.Set(func(p *chat.Policy) { p.NoInternal, p.HideEmail = true, true })
		in, err := r.setUp(nil)
		r.ok(err)
		for _, want := range []string{"hides e-mail addresses", "127.0.0.1", "untrusted internal connections"} {
			if !strings.Contains(strings.Join(in.Notes, "\n"), want) {
				t.Errorf("no note has %q: %q", want, in.Notes)
			}
		}
	})
}
