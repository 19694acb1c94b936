package probe

import (
	"strings"
	"testing"
)

func TestANameIsTheProgramAndItsScriptOnly(t *testing.T) {
	for line, want := range map[string]string{
		"python|train.py|--token|S":                     "python train.py",
		"/a/python3.11|-uB|-X|dev|-Wignore|/b/run.py|S": "python3.11 run.py",
		"python|-m|ipykernel_launcher|-f|/S.json":       "python -m ipykernel_launcher",
		"python|-umtorch.distributed.run|S":             "python -m torch.distributed.run",
		"python|-c|S.py":                                "python",
		"python|-uc|S|S.py":                             "python",
		"python|-|S":                                    "python",
		"python|--unknown|S":                            "python",
		"python train.py --out /data/S":                 "python train.py",
		"/opt/edge --type=gpu --dir=/S|S":               "edge",
		"/home/ada/my env/bin/python|a.py":              "python a.py",
		"./server|S.py":                                 "server",
		"julia|--project=.|fit.jl|S":                    "julia fit.jl",
		"node|--token|S.js":                             "node",
		"bash|-c|S.sh":                                  "bash",
		`C:\Program Files\App\app.exe --key S`:          "app.exe",
		"ray::Worker.train":                             "ray::Worker.train",
	} {
		if _, got := programAndName(strings.Split(line, "|")); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestAPathIsTheScriptsOrElseThePrograms(t *testing.T) {
	for line, want := range map[string]string{
		"python|/opt/ComfyUI/main.py|--listen":      "/opt/ComfyUI/main.py",
		"/opt/ComfyUI/venv/bin/python|./main.py":    "/opt/ComfyUI/venv/bin/python",
		"python|main.py|--models|/opt/ComfyUI/data": "python",
	} {
		argv := strings.Split(line, "|")
		if got := scriptPath(argv, ProcessName(argv)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
