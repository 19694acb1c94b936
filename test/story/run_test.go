package story

import (
	"time"

	"gpubot/internal/rules"
	"gpubot/internal/rules/run"
)

// unattended does what the API does for `gpubot run --server`.
func (s *lab) unattended(name, act, object string) {
	s.wait(0)
	var err error
	s.Must(s.Engine.Update(func(tx *rules.Tx) {
		p, runs := tx.People.Upsert(account(name)), s.Engine.Runs
		switch act {
		case "queues":
			_, err = runs.Join(tx, p, name, run.Spec{Host: object, UUIDs: []string{"GPU-" + object + "-0"}, Name: "python sweep.py"})
		case "starts":
			if _, err = runs.Waiting(tx, p, name); err == nil {
				_, err = runs.Running(tx, p, name, 0)
			}
		case "exits":
			_, err = runs.Finished(tx, p, name, number(object, 0), 2*time.Minute)
		}
	}))
	s.Must(err)
	s.settle()
}
