package intent

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
)

// labHosts is the lab that testdata/*.tsv is written for. Its writer is carol.
func labHosts() []*fleet.Host {
	host := func(name, model string, mib int, owners ...string) *fleet.Host {
		h := &fleet.Host{Info: fleet.Info{Name: name}, Machine: &fleet.Machine{Toolkits: []string{"11.8", "12.2"}}}
		for i, owner := range owners {
			label := strconv.Itoa(i)
			g := fleet.GPU{Card: fleet.Card{Index: i, Model: model, TotalMiB: fleet.Some(mib)}, Host: name, Label: label, Key: label, State: fleet.Free}
			if owner != "" {
				g.State, g.Uses = fleet.Busy, []fleet.ProcessUse{{Process: &fleet.Process{PID: 21942, Owner: fleet.Owner{Login: owner}}}}
			}
			h.GPUs = append(h.GPUs, g)
		}
		return h
	}
	return []*fleet.Host{
		host("rarity", "Tesla V100-PCIE-16GB", 16160, "alice"),
		host("thunderlane", "Tesla T4", 15109, "", "", "bob"),
		host("snips", "Tesla M40", 11448, ""),
		host("wildfire", "NVIDIA A100-SXM4-40GB", 40960, "danny", "danny", "danny", "danny", "danny", "danny", "erin", ""),
		host("mistmane", "NVIDIA GeForce RTX 2080 Ti", 11019, "carol", ""),
	}
}

// situation is what is open for carol, and what her yes and her no would press.
type situation struct {
	open    map[OpenKind]string
	yes, no Verb
}

var situations = map[string]situation{
	"none":     {},
	"line":     {open: map[OpenKind]string{InLine: "rarity"}},
	"claim":    {open: map[OpenKind]string{Claimed: "snips"}},
	"watching": {open: map[OpenKind]string{Watching: "mistmane"}},
	"always":   {open: map[OpenKind]string{WatchingAlways: "mistmane"}},
	"offer":    {map[OpenKind]string{Offered: "rarity", InLine: "rarity"}, Claim, Pass},
	"nudge":    {map[OpenKind]string{Asked: "mistmane"}, Done, Keep},
	"asked":    {map[OpenKind]string{Asked: "mistmane", Talking: ""}, Done, Keep},
	"asking":   {map[OpenKind]string{InLine: "rarity", Talking: ""}, Reply, Reply},
	"wasyou":   {map[OpenKind]string{InLine: "rarity", Started: "rarity"}, Yes, No},
}

func (s situation) lab() Lab {
	lab := Lab{Context: Context{Hosts: labHosts(), Now: time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC), Logins: []string{"carol"}}, People: map[string][]string{}}
	for _, name := range []string{"alice", "bob", "carol", "danny", "erin"} {
		lab.People[name], lab.People["@"+name] = []string{name}, []string{name}
	}
	for kind, host := range s.open {
		lab.Open = append(lab.Open, Open{Kind: kind, GPUs: selector.Selector{Places: []selector.Place{{Name: host}}}})
	}
	lab.Open = append(lab.Open, Open{Kind: Running, GPUs: selector.Selector{Places: []selector.Place{{Name: "mistmane"}}}})
	return lab
}

// grade is how well a sentence was read.
type grade string

const (
	right grade = "right"
	// confirmed is the right command, for something that is given up, after one question.
	confirmed grade = "right after a question"
	wrong     grade = "wrong"
	// harmful is a wrong command that would change something without asking.
	harmful grade = "harmful"
)

// try reads a sentence, and compares that with the acceptable commands.
func try(t testing.TB, s situation, typed string, acceptable []string) (grade, string) {
	lab := s.lab()
	r := Understand(typed, lab.Context, func() Lab { return lab })
	var described []string
	for i, cmd := range r.Commands {
		pressed := map[Verb]Verb{Yes: s.yes, Okay: s.yes, No: s.no}[cmd.Verb]
		r.Commands[i].Verb = cmp.Or(pressed, cmd.Verb)
		described = append(described, r.Commands[i].Words())
	}
	got := fmt.Sprintf("%q unsure=%t negated=%t left=%q err=%v", described, r.Unsure, r.Negated, r.LeftOut, r.Err)
	runs := len(r.Commands) == 1 && r.Err == nil && !r.Negated
	changes := runs && !r.Unsure && r.Commands[0].Verb.Effect() != Reads
	if !changes && slices.Contains(acceptable, "nothing") {
		return right, got
	}
	isRight := runs && slices.ContainsFunc(acceptable, func(want string) bool { return same(t, r.Commands[0], want, lab) })
	switch {
	case isRight && !r.Unsure:
		return right, got
	case isRight && r.Commands[0].Verb.Effect() == GivesUp:
		return confirmed, got
	case changes && !slices.ContainsFunc(acceptable, func(want string) bool { return strings.HasPrefix(want, string(r.Commands[0].Verb)) }):
		return harmful, got
	}
	return wrong, got
}

// same reports whether a command does what an exact one would.
func same(t testing.TB, got Command, exact string, lab Lab) bool {
	verb, _, _ := strings.Cut(exact, " ")
	if !isVerb(verb) || verb == string(Reply) {
		return verb == cmp.Or(string(got.Verb), "glance")
	}
	want, err := Parse(exact, lab.Context)
	if err != nil {
		t.Logf("the expected %q is no command: %v", exact, err)
		return false
	}
	// These are about whatever the person has, so a bare one stands for any.
	anyGPUs := want.Selector.Words() == "" && slices.Contains([]Verb{Cancel, Watch, Release, Pass, Done, Keep, Service, Queue}, want.Verb)
	for _, open := range lab.Open {
		isTheirs := (open.Kind == Claimed || open.Kind == Offered) && slices.Equal(meaning(got.Selector, lab), meaning(open.GPUs, lab))
		anyGPUs = anyGPUs || (want.Verb == Claim && want.Selector.Words() == "" && isTheirs)
	}
	sameGPUs := anyGPUs || slices.Equal(meaning(got.Selector, lab), meaning(want.Selector, lab))
	sameLength := want.Length == 0 || want.Length == got.Length
	sameName := got.Name == want.Name || (want.Verb == Usage && want.Name == "" && got.Name == "week")
	return got.Verb == want.Verb && sameGPUs && sameLength && sameName && reflect.DeepEqual(got.Hours, want.Hours)
}

// meaning lists the GPUs that a selector covers, and how many it needs.
func meaning(s selector.Selector, lab Lab) []string {
	described := []string{strconv.Itoa(s.Need()), string(s.Order)}
	s.Count = 0
	for _, m := range s.List(lab.Hosts) {
		described = append(described, fleet.Name(m.GPUs))
	}
	return described
}

// examples yields the lines of a file: a situation, a sentence, and the acceptable commands.
func examples(t testing.TB, path string, each func(s situation, line, typed string, acceptable []string)) {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		t.Fatal(path, err)
	}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(strings.TrimSpace(line), "\t"); len(fields) == 3 {
			each(situations[fields[0]], strings.Join(fields, " → "), fields[1], strings.Split(fields[2], " | "))
		}
	}
}

func TestSentencesMeanWhatTheirWritersMeant(t *testing.T) {
	examples(t, "testdata/sentences.tsv", func(s situation, line, typed string, acceptable []string) {
		if g, got := try(t, s, typed, acceptable); g == wrong || g == harmful {
			t.Errorf("%s: %s\n\t%s", g, line, got)
		}
	})
}

var fresh = flag.String("score", "", "score the matcher on this `file` of sentences that it wasn't tuned on")

func BenchmarkScore(b *testing.B) {
	if *fresh == "" {
		b.Skip("needs -score FILE")
	}
	counts := map[string]int{}
	examples(b, *fresh, func(s situation, line, typed string, acceptable []string) {
		g, got := try(b, s, typed, acceptable)
		kind := "sentences"
		if s.yes != "" {
			kind = "replies"
		}
		counts[kind+" "+string(g)]++
		if g != right {
			fmt.Printf("%s: %s\n\t%s\n", g, line, got)
		}
	})
	fmt.Println(counts)
}
