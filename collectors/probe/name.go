package probe

import (
	"path"
	"slices"
	"strings"

	"gpubot/internal/text"
)

const maxNamePart = 64

// scriptExtensions says what other interpreters' scripts look like.
var scriptExtensions = map[string][]string{
	"julia": {".jl"}, "Rscript": {".R", ".r"}, "node": {".js", ".mjs"}, "perl": {".pl"}, "ruby": {".rb"},
	"lua": {".lua"}, "luajit": {".lua"}, "bash": {".sh"}, "sh": {".sh"}, "java": {".jar"},
	"ipython": {".py"}, "torchrun": {".py"}, "deepspeed": {".py"},
}

// programAndName reduces a command line to its program, and to its program and
// script. Every other argument may be a secret, so when in doubt it says less.
func programAndName(argv []string) (program, name string) {
	if len(argv) == 0 {
		return "", ""
	}
	if windowsPath(argv[0]) {
		program = windowsProgram(argv[0])
		return program, program
	}
	// A program that sets its own title, and a vendor's tool, run the arguments together.
	words := strings.Fields(argv[0])
	pathWithSpaces := len(argv) > 1 && strings.HasPrefix(argv[0], "/") && !strings.Contains(argv[0], " -")
	if len(words) > 1 && !pathWithSpaces {
		argv = words
	}
	program = baseName(argv[0])
	family := strings.TrimRight(program, "0123456789.")
	script := otherScript(argv[1:], scriptExtensions[family])
	if strings.HasPrefix(strings.ToLower(family), "python") || family == "pypy" {
		script = pythonScript(argv[1:])
	}
	return program, strings.TrimSpace(program + " " + script)
}

// scriptPath is the path of the script in a process's name, or of the
// program where the command line gives the script no folder.
func scriptPath(argv []string, name string) string {
	if len(argv) == 0 {
		return ""
	}
	_, script, _ := strings.Cut(name, " ")
	for _, arg := range argv[1:] {
		folder, file := path.Split(arg)
		if script != "" && file == script && folder != "" && folder != "./" {
			return arg
		}
	}
	return argv[0]
}

func windowsProgram(commandLine string) string {
	file, _, _ := strings.Cut(commandLine, " ")
	if stem, _, found := strings.Cut(commandLine, ".exe"); found {
		file = stem + ".exe"
	}
	return text.Line(file[strings.LastIndexByte(file, '\\')+1:], maxNamePart)
}

func windowsPath(name string) bool { return len(name) > 2 && name[1:3] == `:\` }

func baseName(file string) string {
	return text.Line(file[strings.LastIndexByte(file, '/')+1:], maxNamePart)
}

// pythonScript follows Python's own options to the script or module.
func pythonScript(args []string) string {
	for i := 0; i < len(args); i++ {
		flags, isOption := strings.CutPrefix(args[i], "-")
		if !isOption {
			return baseName(args[i])
		}
		if flags == "" {
			return "" // The script is on standard input.
		}
		flags = strings.TrimLeft(flags, "bBdEiIOPqRsSuvx") // These take no value.
		if flags == "" {
			continue
		}
		value := flags[1:]
		if value == "" && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch flags[0] {
		case 'm':
			return "-m " + baseName(value)
		case 'W', 'X':
		default:
			return ""
		}
	}
	return ""
}

// otherScript returns the first argument that can't be an option's value, if it is a script.
func otherScript(args, extensions []string) string {
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			if slices.Contains(extensions, path.Ext(arg)) {
				return baseName(arg)
			}
			break
		}
		if !strings.Contains(arg, "=") && arg != "-jar" {
			break
		}
	}
	return ""
}

// ProcessName is a command line's program and script, without the other
// arguments, which may hold secrets.
func ProcessName(argv []string) string {
	_, name := programAndName(argv)
	return name
}
