package fleet_test

import (
	"testing"
	"time"

	"gpubot/internal/fleet"
)

func named(pid int, name string) fleet.Process {
	return edited(python(pid, "alice", 9000), func(p *fleet.Process) { p.Name = name })
}

// spin keeps a core busy in each process.
func (r *rig) spin(int) {
	for _, card := range r.machine.Cards {
		for i := range card.Processes {
			card.Processes[i].CPUSeconds.Value += pollEvery.Seconds()
		}
	}
}

func TestServersAreKnownByProgramModuleAndTitle(t *testing.T) {
	for name, want := range map[string]string{
		"python3.12 vllm": "vLLM", "python -m vllm.entrypoints.openai.api_server": "vLLM", "VLLM::EngineCore": "vLLM",
		"VLLM::Worker_TP1": "vLLM", "ray::RayWorkerWrapper.execute_method": "vLLM",
		"python3 -m sglang.launch_server": "SGLang", "sglang::scheduler_TP0": "SGLang",
		"ollama": "Ollama", "ollama_llama_server": "Ollama", "llama-server": "llama.cpp",
		"python3.10 text-generation-server": "TGI", "tritonserver": "Triton", "triton_python_backend_stub": "Triton",
		"python": "", "python main.py": "", "python vllm_bench.py": "", "python train_llama.py": "", "llama-cli": "",
		"python -m triton.tools.compile": "", "ray::WorkerDict.update_actor": "",
	} {
		if got := newRig(t, t4(0, named(1, name))).gpu().Uses[0].Server; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestComfyUIIsKnownByItsFolder(t *testing.T) {
	for name, want := range map[string]string{"python main.py": "ComfyUI", "python train.py": ""} {
		proc := edited(named(1, name), func(p *fleet.Process) { p.Path = "/opt/ComfyUI/venv/bin/python" })
		if got := newRig(t, t4(0, proc)).gpu().Uses[0].Server; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestASpinningCoreHidesNoServer(t *testing.T) {
	inFamily := func(p *fleet.Process) { p.Family = "1" }
	launched := func(p *fleet.Process) { p.Launchers = []fleet.Launcher{{Name: "python vllm"}, {Name: "uv"}} }
	r := newRig(t,
		t4(0, edited(named(1, "python vllm"), inFamily)), t4(0, edited(named(2, "python"), inFamily)),
		t4(0, edited(named(3, "python"), launched)), t4(0, named(4, "python")))
	r.run(3*time.Hour, r.spin, func(int) {
		// The server's front end answers health checks.
		for i := range r.machine.Cards[2].Processes[0].Launchers {
			r.machine.Cards[2].Processes[0].Launchers[i].CPUSeconds++
		}
	})
	r.want("0:idle 1:idle 2:idle 3:busy")

	r.restart()
	r.run(time.Minute, r.spin)
	r.want("0:idle 1:idle 2:idle 3:busy")

	r.machine.Cards[1].Util = fleet.Some(40)
	r.poll()
	r.want("0:busy 1:busy 2:idle 3:busy")
}

func TestARunThatEmbedsAServerIsWorkingWhileItsOwnCPUIs(t *testing.T) {
	inFamily := func(p *fleet.Process) { p.Family = "2" }
	engine := named(1, "VLLM::EngineCore")
	engine.Launchers = []fleet.Launcher{{Name: "python grpo.py"}}
	r := newRig(t, t4(0, engine), t4(0, edited(named(2, "python"), inFamily)), t4(0, edited(named(3, "VLLM::EngineCore"), inFamily)))
	r.run(3*time.Hour, r.spin, func(int) { r.process().Launchers[0].CPUSeconds += 5 })
	r.want("0:busy 1:busy 2:busy")

	r.run(3*time.Hour, r.spin)
	r.want("0:idle 1:busy 2:busy")
}

func TestAServerNeedsNoCPUTime(t *testing.T) {
	noCPU := func(p *fleet.Process) { p.CPUSeconds = fleet.Maybe[float64]{} }
	r := newRig(t, t4(0, edited(named(1, "ollama"), noCPU)), t4(0, edited(named(2, "python"), noCPU)))
	r.run(3 * time.Hour)
	r.want("0:idle 1:busy")
}

func TestNamingAServerKeepsItsTimer(t *testing.T) {
	r := newRig(t, t4(0, named(1, "python serve_bert.py")))
	r.run(3 * time.Hour)
	r.policy.Servers = []string{"serve_*"}
	r.run(time.Minute, r.spin)
	r.want("0:idle")
	if !r.gpu().OnlyServers() {
		t.Error("it wasn't taken for a server")
	}
}
