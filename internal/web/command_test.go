package web_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"gpubot/bot/platform"
	"gpubot/internal/api"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/test/testbed/stage"
	"gpubot/test/testbed/webstage"
)

func say(t *testing.T, s *webstage.Stage, token, text string) answer {
	t.Helper()
	body, err := json.Marshal(api.Command{Text: text})
	s.Must(err)
	return ask(t, http.MethodPost, s.URL+"/api/v1/commands", string(body), bearer(token))
}

func TestACommandNeedsAPersonalToken(t *testing.T) {
	s := start(t, false, stage.Rarity())
	route, cookie := s.URL+"/api/v1/commands", session(t, s, "bob")
	s.Config.Web.Open = true
	s.Reload()
	say(t, s, readOnly, "claim rarity").is(403, "read-only")
	say(t, s, "wrong", "claim rarity").is(401)
	ask(t, http.MethodPost, route, `{"text":"claim rarity"}`).is(403)
	ask(t, http.MethodPost, route, `{"text":"claim rarity"}`, cookie).is(403)
	token := s.Token("bob")
	ask(t, http.MethodPost, route, `{"text":7}`, bearer(token)).is(400)
	say(t, s, token, strings.Repeat("a", 5000)).is(200, `"outcome":"refused"`, `"buttons":[]`)
	say(t, s, token, "/gpus claim rarity").is(200, `"outcome":"done"`, "rarity:0")
	if mine := s.Say("bob", "mine"); !strings.Contains(mine, "rarity:0") {
		t.Errorf("the claim isn't bob's: %s", mine)
	}
}

func TestAShellAnswersQuestionsAndHasNoChannel(t *testing.T) {
	s := start(t, false, stage.Rarity().Work("alice", "python train.py", 0), stage.Thunderlane().Work("alice", "python train.py", 0, 1, 2))
	token := s.Token("bob")
	say(t, s, token, "notify rarity here").is(200, `"outcome":"done"`, "no channel here", `"buttons":["Cancel"]`)
	say(t, s, token, "notify thunderlane").is(200, `"outcome":"done"`)
	say(t, s, token, "cancel").is(200, `"outcome":"question"`, `"cancel all"`)
	say(t, s, token, "the first").is(200, `"outcome":"done"`, "rarity")
	say(t, s, token, "yes").is(200, `"outcome":"refused"`)
	say(t, s, token, "queue").is(200, "thunderlane").lacks("rarity")
}

func TestAShellsWordsReachAColleagueOnlyAfterAYes(t *testing.T) {
	s := start(t, false, stage.Rarity().Work("alice", "python train.py", 0))
	s.Config.People.MatchUsername = true
	s.Reload()
	token := s.Token("alice")
	s.Say("bob", "ask rarity:0 paper due")
	s.DMs("alice")
	const words = "which conference is that for"
	say(t, s, token, words).is(200, `"outcome":"question"`, "pass that on")
	if got := strings.Join(s.DMs("bob"), "\n"); strings.Contains(got, words) {
		t.Errorf("passed on unasked: %s", got)
	}
	say(t, s, token, "yes").is(200, `"outcome":"done"`)
	if got := strings.Join(s.DMs("bob"), "\n"); !strings.Contains(got, words) {
		t.Errorf("not passed on: %s", got)
	}
}

func TestATokenHasTheRightsOfTheAccountThatAskedForIt(t *testing.T) {
	s := start(t, false, stage.Rarity())
	home := message.Slack
	s.Platforms = []string{home, message.Mattermost}
	s.Config.People.Map, s.Config.People.Admins = map[string]string{"alice": "@alice"}, []string{message.Mattermost + ":boss"}
	s.Reload()
	token := s.Token("alice")
	// One person has both accounts, and last spoke from the admin's.
	boss := people.Account{Address: message.Address{Platform: message.Mattermost, ID: "boss"}, Username: "alice", Name: "Alice A", Zone: "Asia/Tokyo"}
	s.Type(boss, "mine")
	s.Type(boss, "quiet off")
	say(t, s, token, "admin pause").is(200, `"outcome":"refused"`, "Only admins")
	var p people.Person
	for _, row := range s.Stored() {
		if row.Kind == "person" {
			s.Must(json.Unmarshal(row.Body, &p))
		}
	}
	if len(p.Addresses) != 2 || p.Address() != boss.Address || p.Name != "Alice A" {
		t.Errorf("a token changed its owner's profile, or the accounts weren't joined: %+v", p)
	}

	s.Config.People.Admins = []string{home + ":alice"}
	s.Reload()
	say(t, s, token, "admin pause").is(200, `"outcome":"done"`)
	say(t, s, token, "admin forget alice").is(200, `"outcome":"question"`)
	say(t, s, token, "yes").is(200, `"outcome":"refused"`)
	say(t, s, token, "admin forget alice confirm").is(200, `"outcome":"done"`)
	say(t, s, token, "mine").is(401)
}

func TestAGuestsTokenStopsWithGuests(t *testing.T) {
	s := start(t, false, stage.Rarity())
	s.Config.People.AllowGuests = true
	s.Reload()
	guest := s.Join("gus", "")
	guest.Guest = true
	s.Type(guest, "token")
	token := regexp.MustCompile(`gpubot_\w+`).FindString(strings.Join(s.DMs("gus"), "\n"))
	say(t, s, token, "mine").is(200, `"outcome":"done"`)
	s.Config.People.AllowGuests = false
	s.Reload()
	say(t, s, token, "claim rarity").is(200, `"outcome":"refused"`, "full members")
}

func TestAnOlderTokenGainsNoAdminRights(t *testing.T) {
	s := start(t, false, stage.Rarity())
	s.Platforms = []string{message.Slack}
	s.Reload()
	token := s.Token("alice")
	for _, row := range s.Stored() {
		if row.Kind == "pass" {
			row.Body = regexp.MustCompile(`,"account":\{.*?\}`).ReplaceAll(row.Body, nil)
			s.Corrupt(row)
		}
	}
	s.Restart(0)
	say(t, s, token, "mine").is(200, `"outcome":"done"`)
	s.Config.People.Admins = []string{s.Platforms[0] + ":alice"}
	s.Reload()
	say(t, s, token, "admin pause").is(403, "/gpus token")
	get(t, s.URL+"/api/v1/status", bearer(token)).is(200)
}

func TestARunawayScriptLeavesItsOwnerTheChat(t *testing.T) {
	s := start(t, false, stage.Rarity())
	b, alice := s.Bot(), s.Join("alice", "")
	limited := func(shell bool) bool {
		return strings.Contains(b.Run(t.Context(), platform.Request{From: alice, Shell: shell, Text: "queue"}).Plain(), "more commands than")
	}
	limited(false)
	for sent := 0; !limited(true); sent++ {
		if sent > 1000 {
			t.Fatal("a token has no limit")
		}
	}
	if limited(false) {
		t.Error("the script has used up her commands in chat")
	}
}
