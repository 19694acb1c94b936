package bench

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gpubot/bot"
	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/web"
	"gpubot/test/testbed/stage"
)

const (
	smallLab, largeLab = 100, 1000
	// mostGrowth is how much more a lab of ten times the size may cost.
	mostGrowth = 12
)

// busyLab is a bot with a state file, in this process. Every GPU is in use.
type busyLab struct {
	*stage.Stage
	t     testing.TB
	bot   *bot.Bot
	pages *http.ServeMux
	// all is the range that names every host.
	all string
}

func newBusyLab(t testing.TB, hosts int) *busyLab {
	l := &busyLab{Stage: stage.New(t), t: t, pages: http.NewServeMux(), all: fmt.Sprintf("node[0001-%04d]", hosts)}
	for i := range hosts {
		h := stage.Plain(fmt.Sprintf("node%04d", i+1), 8, "NVIDIA A100-SXM4-80GB", 81920)
		l.Hosts = append(l.Hosts, h.Work(fmt.Sprint("owner", i), "python train.py", 0, 1, 2, 3, 4, 5, 6, 7))
	}
	l.File, l.Unaudited, l.Config.Web.Open = filepath.Join(t.TempDir(), "gpubot.db"), true, true
	l.Boot()
	l.Poll()
	l.bot = l.Bot()
	web.New(web.Options{Engine: l.Engine, History: l.History, Log: l.Log, Bot: l.bot}).Mount(l.pages)
	return l
}

// say types a command, whose answer must have some words in it.
func (l *busyLab) say(name, command, want string) {
	from := people.Account{Address: message.Address{Platform: message.Terminal, ID: name}, Username: name, Name: name}
	reply := l.bot.Handle(l.t.Context(), platform.Request{From: from, Text: command}).Private.Plain()
	if !strings.Contains(reply, want) {
		l.t.Fatalf("%q was answered without %q: %.300s", command, want, reply)
	}
}

func (l *busyLab) get(path string) {
	w := httptest.NewRecorder()
	l.pages.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	if w.Code != http.StatusOK {
		l.t.Fatalf("%s answered %d: %.300s", path, w.Code, w.Body)
	}
}

// A wish is what the nth person joins the line for.
type wish func(l *busyLab, n int) string

func oneHost(l *busyLab, n int) string { return l.Hosts[n%len(l.Hosts)].Name }

func halfAnywhere(l *busyLab, n int) string {
	if n%2 == 0 {
		return oneHost(l, n/2)
	}
	return fmt.Sprint(2+n%7, " a100")
}

// join puts three people in line for each host.
func (l *busyLab) join(wanted wish) { l.joinPart(wanted, 0, 1) }

// joinPart does one of some equal parts of join.
func (l *busyLab) joinPart(wanted wish, part, parts int) {
	each := 3 * len(l.Hosts) / parts
	for n := part * each; n < (part+1)*each; n++ {
		l.say(fmt.Sprint("person", n), "notify "+wanted(l, n), "in line for")
	}
}

// chores are done once, in a lab with three people in line for each host.
var chores = []struct {
	name string
	do   func(*busyLab)
}{
	{"free", func(l *busyLab) { l.say("alice", "free", "Nothing is free") }},
	{"free RANGE", func(l *busyLab) { l.say("alice", "free "+l.all, "Nothing is free") }},
	{"free not RANGE", func(l *busyLab) { l.say("alice", "free not "+l.all, "no such GPU") }},
	{"is anything free on RANGE?", func(l *busyLab) { l.say("alice", "is anything free on "+l.all+"?", "Nothing is free") }},
	{"status RANGE", func(l *busyLab) { l.say("alice", "status "+l.all, "busy") }},
	{"notify RANGE, mine, queue and cancel", func(l *busyLab) {
		l.say("alice", "notify "+l.all, "in line for")
		l.say("alice", "mine", "in line for")
		l.say("alice", "queue", "in line for")
		l.say("alice", "cancel node*", "left the line")
	}},
	{"claim RANGE", func(l *busyLab) { l.say("alice", "claim "+l.all, "nothing free to claim") }},
	{"ask RANGE", func(l *busyLab) { l.say("alice", "ask "+l.all, "could still ask") }},
	{"a poll of every host", func(l *busyLab) { l.Pass(time.Second) }},
	// This comes before the tick, which would otherwise store a batch of states in
	// the large lab, long after the small one had run out of them.
	{"a poll of every host, stored", func(l *busyLab) {
		l.Pass(time.Second)
		must(l.t, l.Engine.Flush())
	}},
	{"a tick", func(l *busyLab) { l.Engine.Tick() }},
	{"a reload", func(l *busyLab) { l.Reload() }},
	{"the page for RANGE", func(l *busyLab) { l.get("/?q=" + url.QueryEscape(l.all)) }},
	{"/api/v1/status for RANGE", func(l *busyLab) { l.get("/api/v1/status?q=" + url.QueryEscape(l.all)) }},
	{"/metrics", func(l *busyLab) { l.get("/metrics") }},
}

// cpuTime is what some work costs this process, in milliseconds. It leaves out collecting
// garbage, which comes in lumps, and so would be charged to whatever happened to be running.
func cpuTime(b *testing.B, work func()) float64 {
	used := func() time.Duration {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 30))
	before := used()
	work()
	return (used() - before).Seconds() * 1000
}

func judgeGrowth(b *testing.B, what string, small, large float64) {
	atMost(b, fmt.Sprintf("%s: %.2f to %.2f ms", what, small, large), large/small, mostGrowth)
}

// BenchmarkGrowth does the same work in a lab of 100 hosts and in one of 1,000.
func BenchmarkGrowth(b *testing.B) {
	joinBoth := func(what string, wanted wish) (small, large *busyLab) {
		small, large = newBusyLab(b, smallLab), newBusyLab(b, largeLab)
		// Here and below the two take turns, so that whatever else the machine is doing slows both.
		const parts = 10
		var smallTotal, largeTotal float64
		for part := range parts {
			smallTotal += cpuTime(b, func() { small.joinPart(wanted, part, parts) })
			largeTotal += cpuTime(b, func() { large.joinPart(wanted, part, parts) })
		}
		judgeGrowth(b, what, smallTotal, largeTotal)
		return small, large
	}
	joinBoth("3 joins a host, each for one host", oneHost)
	small, large := joinBoth("3 joins a host, half for anywhere", halfAnywhere)
	for _, chore := range chores {
		var smalls, larges []float64
		for range 7 {
			smalls = append(smalls, cpuTime(b, func() { chore.do(small) }))
			larges = append(larges, cpuTime(b, func() { chore.do(large) }))
		}
		judgeGrowth(b, chore.name, quantile(smalls, 0.5), quantile(larges, 0.5))
	}
}

// viewer is a browser that counts the events of its stream.
type viewer struct {
	*httptest.ResponseRecorder
	events int
	drawn  *sync.WaitGroup
}

func (v *viewer) Flush() {
	v.events++
	if v.events == 1 {
		v.drawn.Done()
	}
}

// BenchmarkViewers times commands while 300 people watch 1,000 hosts, each with a selector of their own.
func BenchmarkViewers(b *testing.B) {
	const watching, seconds = 300, 10
	l := newBusyLab(b, largeLab)
	ctx, leave := context.WithCancel(b.Context())
	var streams, drawn sync.WaitGroup
	var viewers []*viewer
	for i := range watching {
		v := &viewer{ResponseRecorder: &httptest.ResponseRecorder{}, drawn: &drawn}
		viewers = append(viewers, v)
		path := "/live?q=" + url.QueryEscape(fmt.Sprintf("node[%04d-1000]", i+1))
		drawn.Add(1)
		streams.Go(func() { l.pages.ServeHTTP(v, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil)) })
	}
	began := time.Now()
	drawn.Wait()
	waits := make([]float64, 20*seconds)
	pace(len(waits), seconds*time.Second, func(i int, due time.Time) {
		l.say("alice", "free", "Nothing is free")
		waits[i] = time.Since(due).Seconds() * 1000
	})
	leave()
	streams.Wait()
	fewest := viewers[0].events
	for _, v := range viewers {
		fewest = min(fewest, v.events)
	}
	show("free, beside 300 viewers: median, ms", quantile(waits, 0.5))
	atMost(b, "free, beside 300 viewers: p99, ms", quantile(waits, 0.99), 30)
	atMost(b, "seconds between frames, for the worst served viewer", time.Since(began).Seconds()/float64(fewest), 3)
}
