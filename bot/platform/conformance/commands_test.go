package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/test/testbed"
	"gpubot/test/testbed/chat"
)

func TestACommandReachesTheBotWithItsSenderAndIsAnsweredInPrivate(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		same(t, "the answer", r.Command(r.alice, "free 2 v100").Text, "Heard: free 2 v100")
		want := platform.Request{
			From: people.Account{Address: r.alice.Address, Username: "alice", Name: "alice", Email: "alice@example.org", Zone: "Europe/Amsterdam"},
			Text: "free 2 v100", Channel: r.Lab.Address,
		}
		if r.Mode == chat.MattermostSocket {
			want.Channel, want.Direct = message.Address{}, true
		}
		same(t, "the requests", r.bot.requests(), []platform.Request{want})
		same(t, "posts and DMs", len(r.Posts(r.Lab))+len(r.DMs(r.alice)), 0)
	})
}

func TestTheBotGetsWhatWasTypedWhateverThePlatformLinksOrEscapes(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		for _, typed := range []string{
			"", "status rarity.science.ru.nl", "free rarity.example.org:0 node.example.com.", "admin link bob b.smith@example.org",
			"keep 2h loss < 1 && acc > 0.9 &amp; <b>", "ask rarity see https://example.org/run?a=1&b=2", "keep “two” hours — thanks",
		} {
			r.Command(r.alice, typed)
			same(t, "a command", last(r.bot.requests()).Text, typed)
			r.Direct(r.alice, "gpus "+typed)
			same(t, "a DM", last(r.bot.requests()).Text, typed)
		}
	})
}

func TestAMentionArrivesAsAnIDOrANameThatCanBeLookedUp(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		want := map[string]string{message.Slack: r.alice.ID, message.Mattermost: "alice"}[r.Mode.Platform()]
		r.Command(r.alice, "admin link asmith @alice")
		same(t, "the text", last(r.bot.requests()).Text, "admin link asmith @"+want)
	})
}

func TestADMIsACommandWithOrWithoutTheBotsName(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		for _, typed := range []string{"free", "gpus free", "Gpus  free ", "`gpus free`", "`/gpus free`", "fr\u200bee"} {
			same(t, typed, r.Direct(r.alice, typed).Text, "Heard: free")
			same(t, "the channel", last(r.bot.requests()).Channel, message.Address{})
		}
		r.stop()
		same(t, "requests, with none for the bot's own answers", len(r.bot.requests()), 6)
	})
}

func TestAPublicAnswerIsShownInTheChannelEvenIfTheBotIsNotInIt(t *testing.T) {
	each(t, commandModes, func(t *testing.T, r *rig) {
		secret := r.AddChannel(chat.Channel{Name: "speech", Private: true})
		r.bot.answer(platform.Reply{Private: message.Newf("Posted."), Public: new(message.Newf("3 GPUs are free."))})
		same(t, "the answer", r.CommandIn(r.alice, secret, "free here").Text, "Posted.")
		same(t, "the post", last(r.Posts(secret)).Text, "3 GPUs are free.")

		same(t, "the answer in a DM", r.CommandIn(r.alice, chat.Channel{}, "free here").Text, "Posted.")
		same(t, "its channel", last(r.bot.requests()).Channel, message.Address{})
		same(t, "DMs", len(r.DMs(r.alice)), 0)
	})
}

func TestTheAskerIsToldWhenTheChannelCouldNotBeShown(t *testing.T) {
	each(t, commandModes, func(t *testing.T, r *rig) {

		r.bot.answer(platform.Reply{Private: offer()})
		pressed := r.Command(r.alice, "free")
		r.bot.answer(platform.Reply{Private: message.Newf("Claimed."), Public: new(message.Newf("rarity:0 is claimed."))})
		tries := map[string]int{message.Slack: 4, message.Mattermost: 1}[r.Mode.Platform()] // Mattermost is waiting for the answer
		r.Fail(chat.Fault{On: chat.Posting, Status: http.StatusBadRequest, Times: tries})
		same(t, "the answer", r.Press(r.alice, pressed, "Claim").Text, "Claimed.\nI couldn't post this in the channel, so only you can see it.")
		same(t, "posts", len(r.Posts(r.Lab)), 0)
	})
}

func TestAButtonOrItsTypedTwinRunsItsCommandAndLeavesTheMessageAlone(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		dm := r.dm(offer())
		same(t, "the buttons", dm.Buttons, []string{"Claim rarity:0", "Pass"})
		same(t, "the answer", r.Press(r.alice, dm, "Pass").Text, "Heard: pass")
		want := platform.Request{From: last(r.bot.requests()).From, Token: signed + "pass"}
		if r.Mode == chat.MattermostSocket {
			want.Token, want.Text, want.Direct = "", "pass", true
		}
		same(t, "the request", r.bot.requests(), []platform.Request{want})
		same(t, "the sender", want.From.Address, r.alice.Address)
		same(t, "edits", r.DMs(r.alice)[0].Edits, 0)
		r.holdsNoSecret("the message", dm.Text)
	})
}

func TestAConversationCanGoOnByButtonsAlone(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.bot.answer(platform.Reply{Private: offer()})
		for _, m := range []chat.Message{r.Command(r.alice, "free"), r.dm(offer())} {
			for range 2 {
				m = r.Press(r.alice, m, "Claim")
				heard := last(r.bot.requests())
				same(t, "the command", heard.Text+strings.TrimPrefix(heard.Token, signed), "claim rarity:0")
			}
		}
		same(t, "DMs that are not answers", len(r.DMs(r.alice)), 1)
	})
}

func TestAButtonWithNoTokenShowsWhatToType(t *testing.T) {
	each(t, commandModes, func(t *testing.T, r *rig) {
		m := message.Newf("Nothing is free.")
		m.Button("Notify me", "notify v100", "")
		same(t, "the text", r.dm(m).Text, "Nothing is free.\n→ Notify me: /gpus notify v100")
	})
}

func TestGuestsAndOutsidersAreMarkedAndTheDeactivatedNeverReachTheBot(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		for _, u := range []chat.User{{Name: "guest", Guest: true}, {Name: "outsider", Outsider: true}} {
			r.Command(r.AddUser(u), "free")
			same(t, u.Name+" is a guest", last(r.bot.requests()).From.Guest, true)
		}
		answer := r.Command(r.AddUser(chat.User{Name: "gone", Deactivated: true}), "free")
		same(t, "the answer", answer.Text, "I only take commands from people with an active account here.")
		same(t, "requests", len(r.bot.requests()), 2)
	})
}

func TestASenderWhoCannotBeLookedUpIsToldThatNothingWasDone(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.Fail(chat.Fault{On: chat.LookUp, Status: http.StatusInternalServerError})
		if answer := r.Command(r.alice, "claim"); !strings.Contains(answer.Text, "I've done nothing") {
			t.Errorf("the answer is %q", answer.Text)
		}
		same(t, "requests", len(r.bot.requests()), 0)
		r.Heal()
		same(t, "the next answer", r.Command(r.alice, "claim").Text, "Heard: claim")
	})
}

func TestManyCommandsAtOnceEachGetTheirOwnAnswerForOneLookUp(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.Command(r.alice, "first")
		before := r.Calls(chat.LookUp)
		var all sync.WaitGroup
		for i := range 30 {
			all.Go(func() {
				if m, err := r.Server.Command(r.alice, fmt.Sprint("free ", i)); err != nil || m.Text != fmt.Sprint("Heard: free ", i) {
					t.Errorf("command %d got %q, %v", i, m.Text, err)
				}
			})
		}
		all.Wait()
		same(t, "further look-ups", r.Calls(chat.LookUp)-before, 0)
	})
}

func TestSlackIsAcknowledgedWhileTheAnswerIsStillBeingMade(t *testing.T) {
	each(t, slackModes, func(t *testing.T, r *rig) {
		release := make(chan struct{})
		r.bot.answerWith(func() platform.Reply {
			<-release
			return platform.Reply{Private: message.Newf("At last.")}
		})
		var asking sync.WaitGroup
		asking.Go(func() {
			if m, err := r.Server.Command(r.alice, "usage"); err != nil || m.Text != "At last." {
				t.Errorf("got %q, %v", m.Text, err)
			}
		})
		defer asking.Wait()
		defer close(release)
		testbed.Eventually(t, "the acknowledgement", func() bool { return r.Acknowledged() == 1 })
	})
}
