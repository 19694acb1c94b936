package engine_test

import (
	"testing"

	"gpubot/internal/fleet"
)

var (
	hawk, owl = fleet.Source{Kind: fleet.Slurm, Name: "hawk"}, fleet.Source{Kind: fleet.GridEngine, Name: "owl"}
	metrics   = fleet.Source{Kind: fleet.Prometheus, Name: "prometheus"}
	refused   = &fleet.Problem{Cause: "the connection was refused"}
)

// node is one with no GPU.
func node(name string) fleet.Report {
	return fleet.Report{Host: name, Node: &fleet.Node{Cluster: &fleet.Cluster{}}}
}

func TestASourceShowsUnderItsOwnNameUntilItListsHosts(t *testing.T) {
	l := newLab(t, []string{"hawk"}, hawk)
	l.probe("hawk", vacant)
	if l.wantHosts("hawk:free hawk-slurm"); l.Engine.Ready() {
		t.Error("ready before the cluster was tried")
	}
	if l.poll(hawk, refused); !l.Engine.Ready() || l.Engine.Hosts()[1].Problem != refused {
		t.Errorf("its problem is %v", l.Engine.Hosts()[1].Problem)
	}
	l.poll(hawk, nil, node("n2"), node("n1"))
	l.wantHosts("hawk:free n1 n2")
	l.poll(hawk, refused)
	l.wantHosts("hawk:free n1 n2")
	l.poll(hawk, nil, node("n3"), node("n1"))
	l.wantHosts("hawk:free n1 n3")
}

func TestOneMachineIsOneHostAndTwoAreTwo(t *testing.T) {
	l := newLab(t, []string{"n1.example.org"}, hawk, owl, metrics)
	for range 2 {
		l.poll(hawk, nil, node("n1"), node("n2"))
		l.poll(owl, nil, node("n2"))
		l.poll(metrics, nil, machine("n1.example.org", vacant), machine("x.east", busy), machine("x.west", vacant))
		l.wantHosts("n1.example.org n2 n2.owl x.east:busy x.west:free")
		if err := l.Engine.Flush(); err != nil {
			t.Fatal(err)
		}
		l.Boot()
	}
}

func TestASchedulerHasTheLastWordUntilItDropsTheNode(t *testing.T) {
	l := newLab(t, []string{"n1"}, hawk)
	l.poll(hawk, nil, node("n1"), node("n2"))
	l.probe("n1", vacant)
	if h := l.Engine.Hosts()[0]; h.Source != hawk || len(h.Cards) != 1 {
		t.Errorf("%s decides, and there are %d cards", h.Source, len(h.Cards))
	}
	l.poll(hawk, nil, node("n2"))
	l.wantHosts("n1:free n2")
}

func TestWhatAReloadRemovesStaysRemoved(t *testing.T) {
	l := newLab(t, []string{"a", "b"}, hawk)
	report := func() {
		l.probe("a", vacant)
		l.probe("b", vacant)
		l.poll(hawk, nil, node("n1"))
		l.Engine.Tick()
	}
	report()
	hosts, sources := l.Hosts, l.Sources
	l.Hosts, l.Sources = hosts[1:], nil
	l.Reload()
	l.wantHosts("b:free")
	report() // as polls that were under way would
	l.wantHosts("b:free")
	l.Hosts, l.Sources = hosts, sources
	l.Boot()
	l.wantHosts("a b:unknown hawk")
}
