// Package hosts makes judged hosts for tests that need no engine.
package hosts

import (
	"fmt"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
)

// Noon is when every host here was polled.
var Noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

// Card is a card with nothing on it.
func Card(model string, mib int) fleet.Card {
	return fleet.Card{Model: model, TotalMiB: fleet.Some(mib), UsedMiB: fleet.Some(0), Util: fleet.Some(0), Listed: true}
}

// T4 is a Tesla T4 with so much memory in use by no listed process.
func T4(usedMiB int) fleet.Card {
	card := Card("Tesla T4", 15109)
	card.UsedMiB = fleet.Some(usedMiB)
	return card
}

// Judge gives the verdict on a host after some reports: a Node's from its scheduler, and the rest from the probe.
func Judge(info fleet.Info, reports ...fleet.Report) *fleet.Host {
	policy, state := config.Default().Policy(), fleet.NewHostState(info.Name)
	for _, report := range reports {
		source := fleet.Source{Kind: fleet.SSH}
		if report.Node != nil {
			source.Kind = report.Node.Cluster.Kind
		}
		state.Apply(&fleet.Poll{Source: source, At: Noon, Every: time.Minute}, report, &policy)
	}
	return state.Judge(info, Noon, &policy)
}

// Probed is a host with these cards, which it numbers.
func Probed(info fleet.Info, cards ...fleet.Card) *fleet.Host {
	for i := range cards {
		cards[i].Index, cards[i].UUID = i, fmt.Sprint("GPU-", i)
	}
	return Judge(info, fleet.Report{Machine: &fleet.Machine{Cards: cards}})
}

// HawkNode is a node of the Slurm cluster hawk, in its partitions gpu and long.
func HawkNode(pools ...fleet.Pool) *fleet.Node {
	return &fleet.Node{Cluster: &fleet.Cluster{Kind: fleet.Slurm, Name: "hawk"}, Partitions: []string{"gpu", "long"}, Pools: pools}
}

// Scheduled is a lab of one node, n1, tagged speech. If any cards are given, it is probed too.
func Scheduled(n *fleet.Node, cards ...fleet.Card) []*fleet.Host {
	reports := []fleet.Report{{Node: n}}
	if cards != nil {
		reports = append(reports, fleet.Report{Machine: &fleet.Machine{Cards: cards}})
	}
	return []*fleet.Host{Judge(fleet.Info{Name: "n1", Tags: []string{"speech"}}, reports...)}
}

// Mixed is a lab with hosts of every kind that a selector tells apart.
func Mixed() []*fleet.Host {
	exclusive := T4(900)
	exclusive.Mode = fleet.Exclusive
	a100 := Card("NVIDIA A100-SXM4-40GB", 40536)
	hawk := HawkNode(fleet.Pool{Type: "rtx2080ti", Total: 1})
	hawk.Partitions = []string{"gpu", "gpu_v100", "shared"}
	lab := []*fleet.Host{
		Probed(fleet.Info{Name: "rarity", Login: "ssh rarity", Tags: []string{"Speech"}, Toolkits: map[string]string{"11": "module load cuda/11"}},
			Card("Tesla V100-PCIE-16GB", 16160)),
		Probed(fleet.Info{Name: "thunderlane", Login: "ssh thunderlane"}, T4(0), T4(0), T4(6000), T4(9000), exclusive),
		Probed(fleet.Info{Name: "compute-117"}, Card("TITAN V", 12066), Card("Tesla V100S-PCIE-32GB", 32510)),
		Probed(fleet.Info{Name: "compute-123"}, a100, a100),
		Probed(fleet.Info{Name: "Desk.example.org"}, Card("NVIDIA GeForce RTX 3090", 24576), Card("NVIDIA T400", 2048), Card("NVIDIA A10", 23028)),
		Probed(fleet.Info{Name: "fancypants"}),
		Judge(fleet.Info{Name: "hawk1"}, fleet.Report{Node: hawk}),
	}
	lab[1].Machine.Toolkits, lab[3].Machine.Toolkits = []string{"11.2", "11.10", "12.4"}, []string{"12.1"}
	return lab
}
