package fleet

import (
	"iter"
	"path"
	"slices"
	"strings"
)

// A model server holds its memory between requests, and may spin a core while it
// waits for one. So it is judged by the GPU alone, and is left alone while nobody waits.

// modelServer is one kind of server.
type modelServer struct {
	name string
	// programs are its executables, modules and process titles, in lower case, as ProgramNames gives them.
	programs []string
	// script is its own only in a path that has folder in it, since so many programs have one of that name.
	script, folder string
	// advice is its own way to give memory back.
	advice string
}

var modelServers = []modelServer{
	{
		name: "vLLM", programs: []string{"vllm", "ray::rayworkerwrapper"},
		advice: "vLLM gives most of its memory back on POST /sleep, if it was started with --enable-sleep-mode and VLLM_SERVER_DEV_MODE=1. " +
			"A lower --gpu-memory-utilization reserves less.",
	},
	{
		name: "SGLang", programs: []string{"sglang"},
		advice: "SGLang gives memory back on POST /release_memory_occupation, if it was started with --enable-memory-saver. " +
			"A lower --mem-fraction-static reserves less.",
	},
	{
		name: "Ollama", programs: []string{"ollama", "ollama_llama_server"},
		advice: "Ollama unloads a model with “ollama stop MODEL”, and loads it again for the next request. A shorter keep_alive or OLLAMA_KEEP_ALIVE does that by itself.",
	},
	{
		name: "llama.cpp", programs: []string{"llama-server"},
		advice: "llama-server unloads its model between requests if it is started with --sleep-idle-seconds.",
	},
	{
		name: "TGI", programs: []string{"text-generation-launcher", "text-generation-server"},
		advice: "TGI reserves less with a lower --cuda-memory-fraction.",
	},
	{
		name: "Triton", programs: []string{"tritonserver", "triton_python_backend_stub"},
		advice: "Triton unloads a model on POST /v2/repository/models/MODEL/unload, if it was started with --model-control-mode=explicit.",
	},
	{
		name: "ComfyUI", programs: []string{"comfyui"}, script: "main.py", folder: "comfyui",
		advice: `ComfyUI unloads its models on POST /free with {"unload_models": true, "free_memory": true}.`,
	},
	{
		name: "LMDeploy", programs: []string{"lmdeploy"},
		advice: "LMDeploy reserves less with a lower --cache-max-entry-count.",
	},
	{name: "TensorRT-LLM", programs: []string{"trtllm-serve"}},
	{name: "TEI", programs: []string{"text-embeddings-router"}},
	{name: "TensorFlow Serving", programs: []string{"tensorflow_model_server"}},
	{name: "llama-cpp-python", programs: []string{"llama_cpp.server"}},
}

var serverByProgram = func() map[string]string {
	byProgram := map[string]string{}
	for _, server := range modelServers {
		for _, program := range server.programs {
			byProgram[program] = server.name
		}
	}
	return byProgram
}()

// ServerAdvice says how a server can give memory back without being stopped. It is empty where no way is known.
func ServerAdvice(name string) string {
	i := slices.IndexFunc(modelServers, func(s modelServer) bool { return s.name == name })
	if i < 0 {
		return ""
	}
	return modelServers[i].advice
}

// ProgramNames yields all that a program may be called, given its names: each whole, each word of
// that, and each start of a word up to a dot or a colon. So "vllm" is a name of both
// "python3 -m vllm.entrypoints.openai.api_server" and its worker, "VLLM::EngineCore".
func ProgramNames(names ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, name := range names {
			if !yield(name) {
				return
			}
			for word := range strings.FieldsSeq(name) {
				if word != name && !yield(word) {
					return
				}
				for i, r := range word {
					if i > 0 && (r == '.' || r == ':') && !yield(word[:i]) {
						return
					}
				}
			}
		}
	}
}

// Covers reports whether a target, which may be a glob, stands for any of some names.
func Covers(target string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		ok, _ := path.Match(strings.ToLower(target), strings.ToLower(name))
		return ok || strings.EqualFold(target, name)
	})
}

// serverCalled returns the server that goes by any of some names, or "". One from the config is called what it matched.
func (p *Policy) serverCalled(names ...string) string {
	for name := range ProgramNames(names...) {
		if server := serverByProgram[strings.ToLower(name)]; server != "" {
			return server
		}
	}
	for _, target := range p.Servers {
		for name := range ProgramNames(names...) {
			if name != "" && Covers(target, name) {
				return name
			}
		}
	}
	return ""
}

// serverOf returns the server that a process is, or was started by, or "".
func (p *Policy) serverOf(proc *Process, launchers []Launcher) string {
	// The outermost comes first, since one server may run another as its engine.
	for _, launcher := range slices.Backward(launchers) {
		if server := p.serverCalled(launcher.Name); server != "" {
			return server
		}
	}
	for i := range modelServers {
		server := &modelServers[i]
		runsScript := server.script != "" && proc.script() == server.script
		if runsScript && strings.Contains(strings.ToLower(proc.Path), server.folder) {
			return server.name
		}
	}
	return p.serverCalled(proc.Name, proc.Program)
}

// script is what follows the program in the process's name.
func (proc *Process) script() string {
	_, script, _ := strings.Cut(proc.Name, " ")
	return script
}

// isNamelessWorker reports a Python with no script, which is how multiprocessing's children look.
func (proc *Process) isNamelessWorker() bool {
	return strings.HasPrefix(proc.Name, "python") && proc.script() == ""
}

// serversByFamily finds the families in which some process is a server by its own name.
func (p *Policy) serversByFamily(m *Machine) (servers map[string]string) {
	for i := range m.Cards {
		for j := range m.Cards[i].Processes {
			proc := &m.Cards[i].Processes[j]
			if proc.Family == "" {
				continue
			}
			// A title such as VLLM::EngineCore is an engine's, which a training run may have among its own workers.
			server := p.serverOf(proc, nil)
			if server == "" || strings.Contains(proc.Name, "::") {
				continue
			}
			if servers == nil {
				servers = map[string]string{}
			}
			servers[proc.Family] = server
		}
	}
	return servers
}

// recognise decides whether the process is a server's, and returns the CPU time that shows it to be working.
func (a *ProcessActivity) recognise(proc *Process, familyServer string, p *Policy) Maybe[float64] {
	// Ancestors aren't read at every poll.
	if len(proc.Launchers) > 0 {
		a.launchers = proc.Launchers
	}
	server := p.serverOf(proc, a.launchers)
	if server == "" && proc.isNamelessWorker() {
		server = familyServer
	}
	if server != a.Server {
		a.Server, a.CPU = server, Maybe[float64]{} // The last figure measured something else.
	}
	if server == "" {
		return proc.CPUSeconds
	}
	return Some(p.cpuAroundServer(a.launchers))
}

// cpuAroundServer is the CPU time of the job that started a server, less the server's own.
// It keeps a training run that embeds one from looking idle while it works on the CPU.
func (p *Policy) cpuAroundServer(launchers []Launcher) float64 {
	if len(launchers) == 0 {
		return 0
	}
	whole := launchers[len(launchers)-1].CPUSeconds
	for _, launcher := range slices.Backward(launchers) {
		if p.serverCalled(launcher.Name) != "" {
			return whole - launcher.CPUSeconds
		}
	}
	return whole
}

// OnlyServers reports whether all the work on the GPU is model servers'.
func (g *GPU) OnlyServers() bool {
	work := g.Work()
	return len(work) > 0 && !slices.ContainsFunc(work, func(u ProcessUse) bool { return u.Server == "" })
}
