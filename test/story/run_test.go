package story

import (
	"time"

	"gpubot/internal/rules"
	"gpubot/internal/rules/run"
)

// unattended does what the API does for `gpubot run --server`.
func (s *stage) unattended(name, act, object string) {
	s.wait(0)
	var err error
	s.must(s.engine.Do(func(t *rules.Turn) {
		p, runs := t.People.Meet(account(name)), s.engine.Runs
		switch act {
		case "queues":
			_, err = runs.Join(t, p, name, run.Wish{Host: object, UUIDs: []string{"GPU-" + object + "-0"}, Name: "python sweep.py"})
		case "starts":
			if _, err = runs.Waiting(t, p, name); err == nil {
				_, err = runs.Running(t, p, name, 0)
			}
		case "exits":
			_, err = runs.Finished(t, p, name, number(object, 0), 2*time.Minute)
		}
	}))
	s.must(err)
	s.settle()
}
