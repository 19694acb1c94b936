package nvidia

import "testing"

// In each tree the process on card 1 does nothing, and another works on the CPU.
func TestOnlyCPUTimeOutsideAServerKeepsItBusy(t *testing.T) {
	for name, c := range map[string]struct {
		tree string
		idle bool
	}{
		"a server's front end spins": {`: uv run vllm serve m
			.C: /env/bin/python /env/bin/vllm serve m
			..I: ` + spawned + `7)`, true},
		"a server's helper spins": {`: python -m sglang.launch_server
			.C: sglang::detokenizer
			.I: sglang::scheduler_TP0`, true},
		"a run that embeds an engine computes": {`C: python grpo.py
			.I: VLLM::EngineCore`, false},
		"a run that started a server computes": {`: python grpo.py
			.C: python reward.py
			.: /env/bin/python /env/bin/vllm serve m
			..I: VLLM::EngineCore`, false},
	} {
		t.Run(name, func(t *testing.T) {
			if idle := waiterIsIdle(newHost(t), c.tree); idle != c.idle {
				t.Errorf("idle is %t", idle)
			}
		})
	}
}
