package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gpubot/internal/cli"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/site"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		serveProfiled(os.Args[0])
		return
	}
	binary.Main(m)
}

// profile has the site run this program as its bot, if GPUBOT_PROFILE names a
// folder. The bot then leaves NAME.cpu and NAME.heap there.
func profile(b *testing.B, s *site.Site, name string) {
	dir := os.Getenv("GPUBOT_PROFILE")
	if dir == "" {
		return
	}
	self, err := os.Executable()
	must(b, err)
	s.Bot.Binary = filepath.Join(dir, name)
	_ = os.Remove(s.Bot.Binary) // an earlier run's
	must(b, os.Symlink(self, s.Bot.Binary))
}

func serveProfiled(name string) {
	create := func(suffix string) *os.File {
		f, err := os.Create(name + suffix)
		if err != nil {
			panic(err)
		}
		return f
	}
	if err := pprof.StartCPUProfile(create(".cpu")); err != nil {
		panic(err)
	}
	defer pprof.StopCPUProfile()
	go func() {
		for range time.Tick(30 * time.Second) {
			f := create(".heap")
			_ = pprof.WriteHeapProfile(f) // pprof says so if the file is bad
			f.Close()
		}
	}()
	cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

func must(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func stop(b *testing.B, s *site.Site) {
	b.Helper()
	if code := s.Bot.Stop(syscall.SIGTERM); code != 0 {
		b.Errorf("the bot ended with code %d", code)
	}
}

// show prints a figure, and atMost and atLeast one with a goal.
func show(what string, value float64) { fmt.Printf("  %-62s %9.3f\n", what, value) }

func atMost(b *testing.B, what string, value, goal float64) {
	judge(b, what, value, fmt.Sprintf("at most %g", goal), value <= goal)
}

func atLeast(b *testing.B, what string, value, goal float64) {
	judge(b, what, value, fmt.Sprintf("at least %g", goal), value >= goal)
}

func judge(b *testing.B, what string, value float64, goal string, met bool) {
	if !met {
		goal += ": MISSED"
		b.Fail()
	}
	fmt.Printf("  %-62s %9.3f  %s\n", what, value, goal)
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}

// peakMB is the most memory that the bot's process has had resident.
func peakMB(b *testing.B, s *site.Site) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Bot.Cmd.Process.Pid))
	must(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kiB float64
	_, err = fmt.Sscan(rest, &kiB)
	must(b, err)
	return kiB * 1024 / 1e6
}

// meter returns a function that gives the share of one core that the bot has used since.
func meter(s *site.Site) (cores func() float64) {
	used := func() float64 { return s.Metrics()["process_cpu_seconds_total"] }
	before, began := used(), time.Now()
	return func() float64 { return (used() - before) / time.Since(began).Seconds() }
}

// pace starts n calls, evenly over some time, whether or not earlier ones have
// returned. Each is told when it was due. It waits for them all.
func pace(n int, over time.Duration, call func(i int, due time.Time)) {
	var calls sync.WaitGroup
	began := time.Now()
	for i := range n {
		due := began.Add(over * time.Duration(i) / time.Duration(n))
		time.Sleep(time.Until(due))
		calls.Go(func() { call(i, due) })
	}
	calls.Wait()
	time.Sleep(time.Until(began.Add(over)))
}
