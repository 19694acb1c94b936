package conformance

import (
	"net/http"
	"testing"
	"time"

	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/test/testbed"
	"gpubot/test/testbed/chat"
)

func TestTheSocketComesBackHoweverItWasLost(t *testing.T) {
	each(t, socketModes, func(t *testing.T, r *rig) {
		refuse := func(f chat.Fault) func() {
			return func() {
				r.Fail(f)
				r.DropSockets()
			}
		}
		losses := map[string]func(){
			"a drop":       r.DropSockets,
			"a refresh":    r.RefreshSockets,
			"an error":     refuse(chat.Fault{On: chat.Connecting, Times: 1, Status: http.StatusInternalServerError}),
			"a proxy's no": refuse(chat.Fault{On: chat.Connecting, Times: 1, Status: http.StatusNotFound}),
			"a rate limit": refuse(chat.Fault{On: chat.Connecting, Times: 1, Status: http.StatusTooManyRequests, RetryAfter: time.Second}),
			"an outage": func() {
				before := r.Calls(chat.AnyCall)
				r.SetDown(true)
				testbed.Eventually(t, "attempts to connect", func() bool { return r.Calls(chat.AnyCall) >= before+2 })
				r.SetDown(false)
			},
		}
		for name, lose := range losses {
			lose()
			r.WaitConnected()
			same(t, "the answer after "+name, r.Direct(r.alice, "free").Text, "Heard: free")
			r.restart() // so that the pauses between attempts start short again
		}
		same(t, "requests", len(r.bot.requests()), len(losses))
		same(t, "calls made too early", r.TooEarly(), 0)
	})
}

func TestDMsSentWhileTheBotWasAwayAreAnsweredOnceAndInOrder(t *testing.T) {
	each(t, mattermostModes, func(t *testing.T, r *rig) {
		r.Direct(r.alice, "free")
		r.stop()
		typed := []string{"notify v100", "cancel", "notify a100"}
		var answers []<-chan chat.Message
		for _, text := range typed {
			answer, err := r.Leave(r.alice, text)
			r.ok(err)
			answers = append(answers, answer)
		}
		r.restart()
		r.restart()
		var heard []string
		for _, request := range r.bot.requests() {
			heard = append(heard, request.Text)
		}
		same(t, "the commands", heard, append([]string{"free"}, typed...))
		for i, answer := range answers {
			same(t, "an answer", (<-answer).Text, "Heard: "+typed[i])
		}
	})
}

func TestStoppingWaitsForTheAnswersInProgress(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		started, release := make(chan struct{}), make(chan struct{})
		r.bot.answerWith(func() platform.Reply {
			close(started)
			<-release
			return platform.Reply{Private: message.Newf("You're in line.")}
		})
		answer, err := r.Leave(r.alice, "notify")
		r.ok(err)
		<-started
		time.AfterFunc(50*time.Millisecond, func() { close(release) })
		r.stop()
		same(t, "answers sent before Run returned", len(answer), 1)
	})
}
