package month

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"gpubot/internal/message"
)

// talkAudit follows nudges and asks. Processes are by PID.
type talkAudit struct {
	questions map[message.Ref]*question
	lastNudge map[*person]time.Time
	nudges    map[int]int
	kept      map[int]time.Time
	asking    []*asking
}

// question is a nudge or an ask in its owner's chat, as last edited.
type question struct{ message message.Message }

// asking is an ask whose outcome its asker hasn't heard.
type asking struct {
	request *request
	gpu     string
}

var (
	killPattern = regexp.MustCompile(`(?m) kill ([\d ]+)$`)
	// The replies that promise to pass an answer on, and the one message that is only news of silence.
	askPattern     = regexp.MustCompile(`(?:I'm asking \S+|I'll ask) for ([\w:,]+\d)|for ([\w:,]+\d), so I've added your name`)
	gpusPattern    = regexp.MustCompile(`([a-z]\w*):(\d+(?:,\d+)*)`)
	silencePattern = regexp.MustCompile(`hasn't answered`)
)

func (a *audit) talkReplied(p *person, verb, rest string, m message.Message) {
	switch {
	case verb == "ask" && askPattern.MatchString(m.Plain()):
		a.count("asks")
		// Each owner's GPUs are a request of their own, with its own end.
		for _, promise := range askPattern.FindAllStringSubmatch(m.Plain(), -1) {
			k := &asking{a.requestIn(m), promise[1] + promise[2]}
			a.asking = append(a.asking, k)
			a.check(p, askLife, func() {
				if slices.Contains(a.asking, k) && slices.Contains(a.requests, k.request) {
					a.fail(asksEnd, "%s hasn't heard the end of their ask for %s", p.Name, k.gpu)
				}
			})
		}
	case verb == "keep" && strings.Contains(m.Plain(), "Noted"):
		a.count("keeps")
		place, length, _ := strings.Cut(rest, " ")
		d, err := time.ParseDuration(length)
		if err != nil || place == "all" {
			return // which processes "all" means is the bot's to say
		}
		for _, run := range a.lab.cardsNamed(place)[0].processes {
			if run.login == p.Username && (a.nudges[run.pid] > 0) {
				a.kept[run.pid] = a.lab.now.Add(d)
			}
		}
	}
}

func (a *audit) talkReceived(p *person, ref message.Ref, m message.Message) {
	a.checkKill(p, m, false)
	if text := m.Plain(); !silencePattern.MatchString(text) {
		_, _, offered := button(m, "claim", "offer")
		a.asking = slices.DeleteFunc(a.asking, func(k *asking) bool {
			host, _, _ := strings.Cut(k.gpu, ":")
			named := slices.ContainsFunc(gpusIn(k.gpu), func(gpu string) bool { return slices.Contains(gpusIn(text), gpu) })
			return k.request.person == p && (named || offered && strings.Contains(text, host))
		})
	}
	_, _, isNudge := button(m, "keep", "nudge")
	_, _, isAsk := button(m, "keep", "ask")
	if !isNudge && !isAsk {
		return
	}
	now, q := a.lab.now, &question{m}
	a.questions[ref] = q
	if p.quiet(now) {
		a.fail(notAtNight, "at %s, %s got: %s", now.In(p.zone).Format("15:04"), p.Name, m.Plain())
	}
	if isAsk {
		a.check(nil, askLife, func() {
			if len(q.message.Buttons) > 0 {
				a.fail(asksEnd, "%s is still being asked: %s", p.Name, q.message.Plain())
			}
		})
		return
	}
	a.count("nudges")
	if since := now.Sub(a.lastNudge[p]); since < nudgeEvery {
		a.fail(notTooOften, "%s got two nudges in %s", p.Name, since)
	}
	a.lastNudge[p] = now
	if p.Username == exempt {
		a.fail(spared, "%s is exempt, and got: %s", p.Name, m.Plain())
	}
	for _, pid := range numbersIn(pidPattern, m) {
		if a.nudges[pid]++; a.nudges[pid] > nudgesPerRun {
			a.fail(threeAtMost, "%s has had %d nudges about PID %d", p.Name, a.nudges[pid], pid)
		}
		if now.Before(a.kept[pid]) {
			a.fail(spared, "%s is keeping PID %d, and got: %s", p.Name, pid, m.Plain())
		}
	}
}

// gpusIn lists the GPUs that a text names, one by one: "oak:0,2" is oak:0 and oak:2.
func gpusIn(text string) (gpus []string) {
	for _, name := range gpusPattern.FindAllStringSubmatch(text, -1) {
		for label := range strings.SplitSeq(name[2], ",") {
			gpus = append(gpus, name[1]+":"+label)
		}
	}
	return gpus
}

func (a *audit) checkKill(p *person, m message.Message, edit bool) {
	for _, pid := range numbersIn(killPattern, m) {
		if !edit {
			a.count("kill lines")
		}
		if run := a.lab.running[pid]; run != nil && (!run.abandoned(a.lab.now) || run.login != p.Username) {
			a.fail(neverWorking, "%s got: %s", p.Name, m.Plain())
		}
	}
}
