package story

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"gpubot/internal/rules"
	"gpubot/internal/rules/run"
)

// unattended does what the API does for `gpubot run --server`, and writes down a refusal.
func (s *lab) unattended(name, act, object string) {
	s.wait(0)
	words, set := options(strings.Fields(object))
	id := cmp.Or(set["id"], name)
	var err error
	s.Update(func(tx *rules.Tx) {
		p, runs := tx.People.Upsert(account(name)), s.Engine.Runs
		switch act {
		case "queues":
			host := words[0]
			card := cmp.Or(set["card"], "GPU-"+host+"-0")
			spec := run.Spec{Anywhere: host == "anywhere", Host: host, UUIDs: []string{card}, Selector: strings.Join(words[1:], " "), Name: "python sweep.py"}
			spec.Batch = set["batch"]
			_, err = runs.Join(tx, p, id, spec)
			for n := 1; n < number(set["times"], 1) && err == nil; n++ {
				_, err = runs.Join(tx, p, fmt.Sprint(id, "-", n), spec)
			}
		case "starts":
			if _, err = runs.Waiting(tx, p, id); err == nil {
				_, err = runs.Running(tx, p, id, 0)
			}
		case "declines":
			if _, err = runs.Waiting(tx, p, id); err == nil {
				_, err = runs.Decline(tx, p, id)
			}
		case "exits":
			_, err = runs.Finished(tx, p, id, number(words[0], 0), 2*time.Minute)
		}
	})
	if err != nil {
		fmt.Fprintln(s.chat.transcript, "    refused:", err)
	}
	s.settle()
}
