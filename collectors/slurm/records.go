package slurm

import (
	"slices"
	"strings"

	"gpubot/collectors/batch"
)

// A job's name, comment and paths may hold whole lines that look like Slurm's
// own. Each record is therefore found by its SubmitTime line, which carries a
// stamp that no job's owner knows. Users' text can add lines but remove none, so
// a record with one of each line before that is what it seems. squeue, whose
// fields the stamp separates, says who is behind any other.

const (
	stampLength = 16
	// imitated is the script's status for a list of jobs with imitation lines.
	imitated = 9
)

// record is one job of `scontrol show job`.
type record struct {
	fields
	name string
	// allocations are the lines that give its resources on some nodes.
	allocations []fields
	// claims are the job ids that its lines give. More than one puts it in doubt.
	claims []string
}

// readRecords returns the jobs, and whether that is all of them.
func readRecords(answer *batch.Answer) (records []*record, whole bool) {
	jobs, stamp := answer.Section("jobs"), answer.Marker[:stampLength]
	if jobs.Status != 0 && jobs.Status != imitated {
		return nil, false
	}
	lines := strings.Split(jobs.Out, "\n")
	stamped := strings.Contains(jobs.Out, stamp) // not so behind a wrapper that drops the environment
	var doubtful []*record
	from := 0
	for i, line := range lines {
		imitation := stamped && !strings.Contains(line, stamp)
		if !strings.HasPrefix(line, "   SubmitTime=") || imitation {
			continue
		}
		r := &record{fields: fields{}}
		if r.readHead(lines[from:i]) {
			records = append(records, r)
		} else {
			doubtful = append(doubtful, r)
		}
		r.readBody(lines[i:])
		from = i + 1
	}
	if len(doubtful) == 0 {
		cut := jobs.Status == 0 && slices.ContainsFunc(lines[from:], startsJob)
		return records, !cut
	}
	roster := answer.Section("roster")
	if roster.Status != 0 {
		return records, false
	}
	return identify(records, doubtful, readRoster(roster.Out, stamp)), true
}

func startsJob(line string) bool { return strings.HasPrefix(line, "JobId=") }

// headLines are the keys to read from each line of a head, by its first key.
var headLines = map[string][]string{"UserId": {"UserId"}, "Priority": {"Account"}, "JobState": {"JobState", "Reason"}}

// take sets only these keys from a line that may be an imitation. The last line wins.
func (r *record) take(line string, keys ...string) {
	words := fields{}.read(line)
	for _, key := range keys {
		r.fields[key] = words[key]
	}
}

// readHead reads the lines since the last job's SubmitTime, and reports whether they are beyond doubt.
func (r *record) readHead(lines []string) bool {
	seen := map[string]int{}
	for _, line := range lines {
		switch key := firstKey(line); {
		case startsJob(line):
			ids, name, _ := strings.Cut(line, " JobName=")
			r.claims, r.name = append(r.claims, fields{}.read(ids)["JobId"]), name
			r.take(ids, "JobId", "ArrayJobId", "ArrayTaskId")
		case r.claims == nil || !strings.HasPrefix(line, "   "+key):
		case key == "RunTime":
			r.take(line, "TimeLimit")
		case headLines[key] != nil:
			seen[key]++
			r.take(line, headLines[key]...)
		}
	}
	return len(r.claims) == 1 && seen["UserId"] == 1 && seen["Priority"] == 1 && seen["JobState"] == 1
}

// readBody reads from SubmitTime to the next job. Up to MinCPUsNode no line
// holds free text; after it, only the job's own request is believed.
func (r *record) readBody(lines []string) {
	trusted := true
	for i, line := range lines {
		switch key := firstKey(line); {
		case startsJob(line), i > 0 && key == "SubmitTime":
			return
		case key == "MinCPUsNode":
			trusted = false
		case key == "Gres" || strings.HasPrefix(key, "TresPer"):
			r.take(line, key)
		case trusted && key == "Nodes":
			r.allocations = append(r.allocations, fields{}.read(line))
		case trusted:
			r.read(line)
		}
	}
}

// readRoster reads squeue's list into records that have only a head.
func readRoster(output, stamp string) []*record {
	keys := []string{"JobId", "ArrayJobId", "ArrayTaskId", "UserId", "JobState", "SubmitTime", "NodeList", "Reason"}
	var roster []*record
	for _, row := range strings.Split(output, stamp+"|")[1:] {
		parts := strings.Split(row, stamp+":")
		values := strings.SplitN(parts[0], "|", len(keys))
		if len(parts) != 3 || len(values) != len(keys) {
			continue
		}
		r := &record{fields: fields{"Account": parts[1]}, name: parts[2]}
		for i, key := range keys {
			r.fields[key] = values[i]
		}
		roster = append(roster, r)
	}
	return roster
}

// identify adds the roster's other jobs to those beyond doubt. Each gets the
// body of the doubtful record that can only be its own.
func identify(records, doubtful, roster []*record) []*record {
	others := map[string]*record{}
	for _, r := range roster {
		others[r.fields["JobId"]] = r
	}
	for _, r := range records {
		delete(others, r.fields["JobId"])
	}
	for _, d := range doubtful {
		var matches []*record
		for _, id := range d.claims {
			r := others[id]
			if r != nil && !slices.Contains(matches, r) && r.time("SubmitTime").Equal(d.time("SubmitTime")) && r.text("NodeList") == d.text("NodeList") {
				matches = append(matches, r)
			}
		}
		if len(matches) == 1 {
			matches[0].adopt(d)
		}
	}
	for _, r := range roster {
		if others[r.fields["JobId"]] == r {
			records = append(records, r)
		}
	}
	return records
}

func (r *record) adopt(body *record) {
	r.allocations = body.allocations
	for key, value := range body.fields {
		if _, known := r.fields[key]; !known {
			r.fields[key] = value
		}
	}
}
