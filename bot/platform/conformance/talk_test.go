package conformance

import (
	"net/http"
	"testing"

	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/test/testbed"
	"gpubot/test/testbed/chat"
)

// heard is the last request, less its sender, who must be alice.
func (r *rig) heard() platform.Request {
	r.t.Helper()
	request := last(r.bot.requests())
	same(r.t, "the sender", request.From.Address, r.alice.Address)
	request.From = people.Account{}
	return request
}

// settle returns the texts that the bot has heard, once all that alice has sent has been dealt with.
func (r *rig) settle() []string {
	r.t.Helper()
	r.Direct(r.alice, "last")
	texts := r.bot.texts()
	return texts[:len(texts)-1]
}

// offerToAlice sends a DM, and returns it as the bot knows it and as she sees it.
func (r *rig) offerToAlice() (message.Ref, chat.Message) {
	r.t.Helper()
	ref := r.send(message.Envelope{To: r.alice.Address, Message: offer()})
	return ref, last(r.DMs(r.alice))
}

func allowEphemeral(p *chat.Policy) { p.Ephemeral = true }

func TestAMentionAnywhereInAMessageIsARequestAnsweredInPrivate(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.Set(allowEphemeral)
		r.Invite(r.Lab)
		for typed, want := range map[string]string{
			"@gpubot free": "free", "@gpubot: free": "free", "hey @gpubot any free?": "hey any free?", "any free gpus, @gpubot?": "any free gpus?",
			"@gpubot": "", "@GPUbot, free @gpubot": "free", "thanks @gpubot.": "thanks.", "@gpubot\nfree": "free",
		} {
			answer := r.Ask(r.alice, chat.Draft{In: r.Lab, Text: typed})
			same(t, typed, r.heard(), platform.Request{Mention: true, Channel: r.Lab.Address, Text: want})
			same(t, "the id and thread of an ephemeral answer", answer.ID+answer.Thread, "")
		}
		same(t, "posts and DMs", len(r.Posts(r.Lab))+len(r.DMs(r.alice)), 0)
	})
}

func TestAMentionInAThreadIsAnsweredThereAndSoIsHere(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.Set(allowEphemeral)
		board := r.send(message.Envelope{To: r.Lab.Address, Message: message.Newf("The board.")})
		r.bot.answer(platform.Reply{
			Private: offer(), Public: new(message.Newf("3 GPUs are free.")),
			Posted: func(ref message.Ref) { t.Errorf("an ephemeral answer was reported as %q", ref) },
		})
		threads := map[message.Ref]chat.Message{board: last(r.Posts(r.Lab)), "": r.Say(r.alice, chat.Draft{In: r.Lab, Text: "Who has rarity?"})}
		for about, root := range threads {
			answer := r.Ask(r.alice, chat.Draft{Under: root, Text: "@gpubot free here"})
			same(t, "the request", r.heard(), platform.Request{Mention: true, Channel: r.Lab.Address, Text: "free here", About: about})
			same(t, "the answer", []string{answer.ID, answer.Thread, answer.Buttons[0]}, []string{"", root.ID, "Claim rarity:0"})
			public := last(r.Posts(r.Lab))
			same(t, "the post", []string{public.Text, public.Thread}, []string{"3 GPUs are free.", root.ID})
		}
		r.stop()
	})
}

func TestAPlainMattermostBotAnswersAMentionByDM(t *testing.T) {
	each(t, mattermostModes, func(t *testing.T, r *rig) {
		r.Invite(r.Lab)
		posted := make(chan message.Ref, 1)
		r.bot.answer(platform.Reply{Private: message.Newf("Posted."), Public: new(message.Newf("3 GPUs are free.")), Posted: func(ref message.Ref) { posted <- ref }})
		answer := r.Ask(r.alice, chat.Draft{In: r.Lab, Text: "@gpubot free here"})
		same(t, "the answer", answer.Text, "Posted.")
		same(t, "its Ref", <-posted, message.Ref(answer.ID))
		same(t, "posts", len(r.Posts(r.Lab)), 1)
		same(t, "the post", r.Posts(r.Lab)[0].Text, "3 GPUs are free.")
	})
}

func TestAMentionThatCannotBeAnsweredInItsChannelIsAnsweredByDM(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.Set(allowEphemeral)
		r.Invite(r.Lab)
		r.Fail(chat.Fault{On: chat.Posting, Status: http.StatusInternalServerError, Times: 4})
		posted := make(chan message.Ref, 1)
		r.bot.answer(platform.Reply{Private: offer(), Posted: func(ref message.Ref) { posted <- ref }})
		r.Say(r.alice, chat.Draft{In: r.Lab, Text: "@gpubot free"})
		testbed.Eventually(t, "a DM", func() bool { return len(posted) == 1 })
		same(t, "posts", len(r.Posts(r.Lab)), 0)
	})
}

func TestOnlyAPersonsNewMentionOfTheBotActs(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.Say(r.alice, chat.Draft{In: r.Lab, Text: "@gpubot isn't here yet"})
		r.Invite(r.Lab)
		for _, typed := range []string{"release", "gpubot release", "@channel release", "@gpubot2 release", "@gpubot-dev release", "ops@gpubot.example.org"} {
			r.Say(r.alice, chat.Draft{In: r.Lab, Text: typed})
		}
		r.send(message.Envelope{To: r.Lab.Address, Message: message.Newf("@gpubot release")})
		r.ok(r.Amend(r.alice, r.Say(r.alice, chat.Draft{In: r.Lab, Text: "hello"}), "@gpubot release"))
		for _, d := range []chat.Draft{{In: r.Lab, Text: "@gpubot mention"}, {Text: "@gpubot dm"}} {
			sent, err := r.Server.Say(r.alice, d)
			r.ok(err)
			<-sent.Answer
			_, err = r.Replay()
			r.ok(err)
			r.ok(r.Amend(r.alice, sent.Message, "@gpubot release"))
			r.Say(r.alice, chat.Draft{In: d.In, Text: "@gpubot release", ByBot: true})
		}
		same(t, "what was heard", r.settle(), []string{"mention", "dm"})
		same(t, "a mention in a DM", []bool{r.bot.requests()[1].Direct, r.bot.requests()[1].Mention}, []bool{true, false})
	})
}

func TestAThumbOnTheBotsDMIsARequestAboutIt(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		thumbs := map[string]string{"+1": "👍", "thumbsup": "👍", "-1": "👎", "thumbsdown": "👎"}
		if r.Mode.Platform() == message.Slack {
			thumbs["+1::skin-tone-3"], thumbs["thumbsdown::skin-tone-6"] = "👍", "👎"
		} else {
			thumbs["+1_medium_light_skin_tone"], thumbs["thumbsdown_dark_skin_tone"] = "👍", "👎"
		}
		ref, dm := r.offerToAlice()
		for emoji, want := range thumbs {
			before := len(r.DMs(r.alice))
			r.React(r.alice, dm, emoji)
			testbed.Eventually(t, "an answer", func() bool { return len(r.DMs(r.alice)) > before })
			same(t, emoji, r.heard(), platform.Request{Direct: true, Reaction: true, About: ref, Text: want})
			same(t, "the answer", last(r.DMs(r.alice)).Text, "Heard: "+want)
			_, err := r.Replay()
			r.ok(err)
		}
		same(t, "requests", len(r.settle()), len(thumbs))
	})
}

func TestAnyOtherReactionIsIgnored(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.React(r.alice, r.dm(offer()), "eyes")
		r.send(message.Envelope{To: r.Lab.Address, Message: offer()})
		r.React(r.alice, last(r.Posts(r.Lab)), "+1")
		own, err := r.Server.Say(r.alice, chat.Draft{Text: "hers"})
		r.ok(err)
		<-own.Answer
		r.React(r.alice, own.Message, "+1")
		same(t, "what was heard", r.settle(), []string{"hers"})
	})
}

func TestAnEmptyReplyToAReactionPostsNothing(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.bot.answer(platform.Reply{Posted: func(ref message.Ref) { t.Errorf("%q was posted", ref) }})
		r.React(r.alice, r.dm(offer()), "+1")
		testbed.Eventually(t, "the request", func() bool { return len(r.bot.requests()) == 1 })
		r.stop()
		same(t, "calls that post", r.Calls(chat.Posting), 1)
	})
}

func TestAReactionToAnAnswerNamesTheRefThatPostedGave(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		asks := []func() chat.Message{func() chat.Message { return r.Direct(r.alice, "release") }}
		if r.Mode == chat.MattermostHTTP { // the answer to a press in a DM is a real post too
			asks = append(asks, func() chat.Message { return r.Press(r.alice, r.dm(offer()), "Pass") })
		}
		for _, ask := range asks {
			posted := make(chan message.Ref, 1)
			r.bot.answer(platform.Reply{Private: offer(), Posted: func(ref message.Ref) { posted <- ref }})
			answer := ask()
			r.bot.answer(platform.Reply{})
			r.React(r.alice, answer, "+1")
			testbed.Eventually(t, "the reaction", func() bool { return r.heard().Reaction })
			same(t, "Refs reported by then", len(posted), 1)
			same(t, "what it is about", r.heard().About, <-posted)
		}
	})
}

func TestAReplyInADMsThreadIsAnsweredThere(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		ref, dm := r.offerToAlice()
		under := dm
		for _, broadcast := range []bool{false, false, true} {
			under = r.Ask(r.alice, chat.Draft{Under: under, Text: "yes", Broadcast: broadcast})
			same(t, "the request", r.heard(), platform.Request{Direct: true, About: ref, Text: "yes"})
			same(t, "the thread", under.Thread, dm.ID)
		}

		own, err := r.Server.Say(r.alice, chat.Draft{Text: "free"})
		r.ok(err)
		same(t, "the thread of a plain answer", (<-own.Answer).Thread, "")
		same(t, "her own thread", r.Ask(r.alice, chat.Draft{Under: own.Message, Text: "v100"}).Thread, own.ID)
		same(t, "the request there", r.heard(), platform.Request{Direct: true, Text: "v100"})
	})
}

func TestADMArrivesWordForWord(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		typed := []string{
			"GPUs are all yours", "gpus free in 10 min", "`train.py` died, so did `eval.py`", "Sorry!!  Two things:\n1. *loss* < 1 & falling\n> 2. “5pm”",
			":+1: see https://example.org/run?a=1&b=2", "👩‍🔬 thanks",
		}
		for _, text := range typed {
			r.Direct(r.alice, text)
		}
		r.Direct(r.alice, "ok 👍")
		thumb := map[string]string{message.Slack: "ok :+1:", message.Mattermost: "ok 👍"}[r.Mode.Platform()]
		same(t, "what was heard", r.bot.texts(), append(typed, thumb))
	})
}
