package conformance

import (
	"fmt"
	"net/http"
	"testing"

	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/test/testbed"
	"gpubot/test/testbed/chat"
)

// falseAnswers are those that say nothing about the call that gets them.
func (r *rig) falseAnswers() []chat.Fault {
	if r.Mode.Platform() == message.Slack {
		suspended := chat.Fault{Status: http.StatusOK, Body: `{"ok":false,"error":"ekm_access_denied"}`}
		return append([]chat.Fault{suspended}, chat.GatewayAnswers...)
	}
	return append([]chat.Fault{chat.NoPermissions, chat.NoSessions}, chat.GatewayAnswers...)
}

// failsAtEachStep begins a fault at each of the requests that a call makes, in turn.
func (r *rig) failsAtEachStep(name string, call func() error, f chat.Fault) {
	r.t.Helper()
	r.ok(call()) // the first time can take more steps
	before := r.Calls(f.On)
	r.ok(call())
	for f.After = range r.Calls(f.On) - before {
		r.Fail(f)
		isTemporary(r.t, fmt.Sprintf("%s that gets %d %s from step %d", name, f.Status, f.Body, f.After+1), call())
		r.Heal()
	}
}

func TestAFalseAnswerAtAnyStepOfAnyCallIsAnOutage(t *testing.T) {
	each(t, []chat.Mode{chat.SlackHTTP, chat.MattermostSocket}, func(t *testing.T, r *rig) {
		r.Set(func(p *chat.Policy) { p.Unmetered = true })
		calls := r.calls()
		calls["a look-up by id"] = func() error { _, err := r.adapter.ByID(t.Context(), r.alice.ID); return err }
		calls["a first pin"] = func() error {
			ref, err := r.adapter.Send(t.Context(), message.Envelope{To: r.Lab.Address, Message: offer()})
			if err != nil {
				return err
			}
			return r.adapter.Pin(t.Context(), ref)
		}
		r.stop()
		for name, call := range calls {
			for _, f := range r.falseAnswers() {
				for _, f.On = range []chat.Call{chat.AnyCall, chat.Posting} {
					r.failsAtEachStep(name, call, f)
				}
			}
		}
	})
}

func TestAYesThatNamesNothingDeliversNothing(t *testing.T) {
	each(t, []chat.Mode{chat.SlackHTTP, chat.MattermostSocket}, func(_ *testing.T, r *rig) {
		r.Set(func(p *chat.Policy) { p.Unmetered = true })
		calls := r.calls()
		delete(calls, "a pin") // Slack's own answer to that is no more than this
		r.stop()
		for name, call := range calls {
			r.failsAtEachStep(name, call, chat.Fault{Status: http.StatusOK, Body: `{"ok":true}`})
		}
	})
}

func TestAGatewayPassesNoCheckAndIsNotTakenForABadToken(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.stop()
		for _, f := range append([]chat.Fault{{Status: http.StatusOK, Body: `{"ok":true}`}}, chat.GatewayAnswers...) {
			r.Fail(f)
			a := r.build(nil)
			err := a.Check(t.Context())
			mentions(t, err, "this machine can reach")
			same(t, f.Body+" is a fault in the set-up", platform.IsSetupError(err), false)

			r.Heal()
			account, err := a.ByID(t.Context(), r.alice.ID)
			r.ok(err)
			same(t, "a guest after "+f.Body, account.Guest, false)
			_, err = a.Send(t.Context(), message.Envelope{To: r.alice.Address, Message: offer()})
			r.ok(err)
		}
	})
}

func TestAnAnswerThatAGatewaySwallowsIsSentAgain(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		dm := r.dm(offer())
		for _, f := range []chat.Fault{chat.GatewayAnswers[0], chat.NoPermissions} {
			f.On, f.Times = chat.Posting, 1
			r.Fail(f)
			same(t, "the answer to a DM", r.Direct(r.alice, "free").Text, "Heard: free")
			r.Fail(f)
			same(t, "the answer to a press", r.Press(r.alice, dm, "Pass").Text, "Heard: pass")
		}
	})
}

func TestAnAccountThatTheBotMayNotSeeIsNotClosed(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		_, err := r.adapter.ByID(t.Context(), r.AddUser(chat.User{Name: "bob", Hidden: true}).ID)
		isTemporary(t, "the look-up", err)
	})
}

func TestATokenThatHasWorkedIsTriedUntilItWorksAgain(t *testing.T) {
	each(t, socketModes, func(t *testing.T, r *rig) {
		r.Direct(r.alice, "free")
		before := r.Calls(chat.AnyCall)
		r.Set(func(p *chat.Policy) { p.Revoked = true })
		r.DropSockets()
		testbed.Eventually(t, "attempts to connect", func() bool { return r.Calls(chat.AnyCall) >= before+3 })
		testbed.Eventually(t, "the bot to hear of the refusal", r.bot.refused.Load)
		r.Set(func(p *chat.Policy) { p.Revoked = false })
		r.WaitConnected()
		same(t, "the answer", r.Direct(r.alice, "free").Text, "Heard: free")
	})
}

func TestMissedDMsOutlastAFalseAnswerAtAnyStepOfCatchingUp(t *testing.T) {
	each(t, []chat.Mode{chat.MattermostSocket}, func(t *testing.T, r *rig) {
		for _, f := range []chat.Fault{chat.GatewayAnswers[0], chat.NoPermissions} {
			// The bot reads its account and the limits, opens the socket, lists its DMs and reads one.
			for f.After = range 5 {
				r.stop()
				answer, err := r.Leave(r.alice, "free")
				r.ok(err)
				f.Times = 1
				r.Fail(f)
				r.run(r.build(nil))
				testbed.Eventually(t, "the answer", func() bool { return len(answer) > 0 })
			}
		}
	})
}

func TestAPanicOverOneRequestIsOwnedUpToAndStopsNoOther(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.bot.answerWith(func() platform.Reply { panic("a bug") })
		for _, answer := range []chat.Message{r.Command(r.alice, "free"), r.Direct(r.alice, "free")} {
			same(t, "the answer", answer.Text, "Something went wrong on my side, and I can't tell whether I did that. The log has the details.")
		}
		r.bot.answerWith(nil)
		same(t, "the next answer", r.Direct(r.alice, "free").Text, "Heard: free")
	})
}
