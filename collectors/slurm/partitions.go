package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gpubot/collectors/batch"
	"gpubot/internal/text"
)

// rules are what keeps a job off a node, beyond the node's own record.
type rules struct {
	partitions map[string]partition
	// reserved names the reservation in force on a node, or on "ALL".
	reserved map[string]string
	// cpus and memoryMiB are what the site's flags ask of a node.
	cpus, memoryMiB int
}

type partition struct {
	// closed says why it runs nobody's ordinary job.
	closed string
	// rank is lower for the partition that is the better to suggest: open to all, and without preemption.
	rank int
}

var (
	cpusFlag   = text.NewPattern(` (?:-c ?|--cpus-per-task[ =])(\d{1,6}) `)
	memoryFlag = text.NewPattern(` --mem[ =](\d{1,9})(?i:([KMGT])B?)? `)
)

func readRules(answer *batch.Answer, flags []string) (*rules, error) {
	partitions, reservations := answer.Section("partitions"), answer.Section("reservations")
	for _, s := range []batch.Section{partitions, reservations} {
		if s.Status != 0 {
			return nil, failure(s)
		}
	}
	r := &rules{partitions: readPartitions(partitions.Out), reserved: map[string]string{}, cpus: 1}
	for line := range strings.Lines(reservations.Out) {
		f := fields{}.read(line)
		if firstKey(line) != "ReservationName" || f["State"] == "INACTIVE" {
			continue
		}
		nodes, err := text.ExpandHosts(f.text("Nodes"))
		if _, listed := f["Nodes"]; err != nil || !listed {
			nodes = []string{"ALL"}
		}
		for _, node := range nodes {
			r.reserved[node] = "reserved (" + batch.Text(f["ReservationName"]) + ")"
		}
	}
	line := " " + strings.Join(flags, " ") + " "
	if m := cpusFlag.FindStringSubmatch(line); m != nil {
		r.cpus, _ = strconv.Atoi(m[1])
	}
	if m := memoryFlag.FindStringSubmatch(line); m != nil {
		n, _ := strconv.Atoi(m[1])
		r.memoryMiB = n << (10 * strings.Index("KMGT", strings.ToUpper(cmp.Or(m[2], "M")))) >> 10
	}
	return r, nil
}

func readPartitions(output string) map[string]partition {
	partitions := map[string]partition{}
	for line := range strings.Lines(output) {
		if firstKey(line) != "PartitionName" {
			continue
		}
		f := fields{}.read(line)
		var p partition
		switch state := f["State"]; {
		case state == "DRAIN":
			p.closed = "draining"
		case state != "UP":
			p.closed = cmp.Or(strings.ToLower(batch.Text(state)), "in an unknown state")
		case f["RootOnly"] == "YES":
			p.closed = "only for root"
		case f["ReqResv"] == "YES":
			p.closed = "only for reservations"
		}
		name := f["PartitionName"]
		for _, worse := range []bool{
			f["Hidden"] == "YES" || cmp.Or(f["AllowGroups"], "ALL") != "ALL" || cmp.Or(f["AllowAccounts"], "ALL") != "ALL",
			cmp.Or(f["PreemptMode"], "OFF") != "OFF",
			!strings.Contains(strings.ToLower(name), "gpu"),
			f["Default"] != "YES",
		} {
			p.rank *= 2 // Earlier tests weigh more.
			if worse {
				p.rank++
			}
		}
		partitions[name] = p
	}
	return partitions
}

// open returns those of a node's partitions that run jobs, best first. If none
// does, it returns them all, and says why the node is down.
func (r *rules) open(names []string) (partitions []string, down string) {
	if len(names) == 0 {
		return nil, "in no partition"
	}
	for _, name := range names {
		if p, ok := r.partitions[name]; ok && p.closed == "" {
			partitions = append(partitions, name)
		}
	}
	if partitions == nil {
		return names, "in partition " + batch.Text(names[0]) + ", which is " + cmp.Or(r.partitions[names[0]].closed, "not listed")
	}
	slices.SortStableFunc(partitions, func(a, b string) int { return r.partitions[a].rank - r.partitions[b].rank })
	return partitions, ""
}
