package selector_test

import (
	"fmt"
	"strings"
	"testing"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
	"gpubot/test/testbed/hosts"
)

// work puts a login's process on a GPU.
func work(g *fleet.GPU, login string) {
	g.State = fleet.Busy
	g.Uses = append(g.Uses, fleet.ProcessUse{Process: &fleet.Process{Owner: fleet.Owner{Login: login}}})
}

// peopledLab is the mixed lab, with danny on two hosts, erin in a job, and a login that is also a tag.
func peopledLab() []*fleet.Host {
	lab := hosts.Mixed()
	work(&lab[0].GPUs[0], "danny")
	work(&lab[1].GPUs[2], "danny")
	work(&lab[1].GPUs[3], "speech")
	lab[6].GPUs[0].State, lab[6].GPUs[0].Job = fleet.Busy, &fleet.Job{Login: "Erin"}
	return lab
}

func TestKnowsTellsASelectorsWordsFromChatter(t *testing.T) {
	names := selector.NewNames(peopledLab())
	known := `rarity rarity's desk desk.example rarity.example.org speech hawk gpu_v100 thunderlane:2 compute-* compute-[100-120] a100 a100s v100's t4s
		h100 3090 4090 titan 16gb >=16gb ≥16gb gb gigs 2x x2 2xa100s cuda cuda12 danny danny's erin @nobody shared fastest biggest #2 gpu2`
	for word := range strings.FieldsSeq(known) {
		if !names.Knows(word) {
			t.Errorf("%q isn't known", word)
		}
	}
	for word := range strings.FieldsSeq(`the a on gpu gpus please 2 64 1400 21942 two not free is its as nobody node* snips:0 14:00 2h 5pm @ tomorrow`) {
		if names.Knows(word) {
			t.Errorf("%q is known", word)
		}
	}
	if n := testing.AllocsPerRun(10, func() { names.Knows("tomorrow"); names.Knows("is") }); n > 0 {
		t.Errorf("English words take %v allocations", n)
	}
}

func TestATypoIsCorrectedOnlyToOneNearName(t *testing.T) {
	lab := append(peopledLab(), hosts.Probed(fleet.Info{Name: "manny"}))
	names := selector.NewNames(lab)
	for typo, want := range map[string]string{
		"rartiy": "rarity", "rarty": "rarity", "rarityy": "rarity", "thudnerlan": "thunderlane", "speecj": "speech", "dnany": "danny",
		"desc": "desk", "comptue-117": "compute-117",
		"rarity": "", "rrtiy": "", "dsk": "", "nanny": "", "compute-118": "", "compute-17": "", "rarity2": "", "please": "",
	} {
		if got, ok := names.Correct(typo); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v, want %q", typo, got, ok, want)
		}
	}
}

func TestAPersonIsPinnedToTheGPUsThatTheyAreOn(t *testing.T) {
	lab := peopledLab()
	for typed, want := range map[string]string{
		"danny": "rarity thunderlane:2", "@Danny t4": "thunderlane:2 t4", "danny's gpus not rarity": "thunderlane:2 not rarity",
		"erin": "hawk1", "speech": "speech", "@speech": "thunderlane:3",
		"@nobody": "I see nothing of nobody's on any GPU", "danny a100": "I see nothing of danny's on any A100 GPU",
	} {
		s, err := mustSelect(t, typed, lab).Pinned(lab)
		got := s.Words()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestAPlaceKeepsItsMeaningWhenItIsAlsoAnEnglishWord(t *testing.T) {
	for word := range strings.FieldsSeq("best two single the not server min over pair") {
		lab := []*fleet.Host{hosts.Probed(fleet.Info{Name: "host1", Tags: []string{word}}, hosts.T4(0))}
		if got, want := mustSelect(t, "2 "+word, lab).String(), "2 GPUs on "+word; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestV100SIsAPluralInALabWithoutOne(t *testing.T) {
	lab := hosts.Mixed()[:2]
	if got := usable(mustSelect(t, "v100s", lab), lab); len(got) != 1 || got[0] != "rarity:0" {
		t.Errorf("got %v", got)
	}
}

func BenchmarkNames(b *testing.B) {
	var lab []*fleet.Host
	for i := range 1000 {
		cards := make([]fleet.Card, 8)
		for j := range cards {
			cards[j] = hosts.T4(0)
		}
		h := hosts.Probed(fleet.Info{Name: fmt.Sprintf("node%04d", i), Tags: []string{fmt.Sprint("rack", i/40)}}, cards...)
		for j := range h.GPUs {
			work(&h.GPUs[j], fmt.Sprint("user", (i*8+j)/4%200))
		}
		lab = append(lab, h)
	}
	names := selector.NewNames(lab)
	for name, step := range map[string]func(){
		"index":   func() { selector.NewNames(lab) },
		"knows":   func() { names.Knows("tomorrow") },
		"correct": func() { names.Correct("ndoe0500") },
		"parse":   func() { _, _ = names.Parse("two t4s on node0999, not gpu 3 on node0999") },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}
