package probe

import (
	"path"
	"strings"
)

// isDesktopHelper reports whether a process is one that a desktop starts for itself: a program
// that came with the system, and that lives where no person's PATH leads or is a service of a session.
func isDesktopHelper(command, cgroups string) bool {
	file, _, _ := strings.Cut(command, " ")
	if !cameWithSystem(file) || isInterpreter(path.Base(file)) {
		return false
	}
	group := parseCgroup(cgroups)
	if group.container != "" || group.job != "" {
		return false
	}
	// Arch Linux has no libexec, and uses /usr/lib itself.
	internal := strings.Contains(file, "/libexec/") || path.Dir(file) == "/usr/lib"
	return internal || isSessionService(cgroups)
}

func cameWithSystem(file string) bool {
	packaged := strings.HasPrefix(file, "/usr/") || strings.HasPrefix(file, "/snap/")
	return packaged && !strings.HasPrefix(file, "/usr/local/") && file == path.Clean(file)
}

// isInterpreter reports whether a program runs whatever its user gives it.
func isInterpreter(program string) bool {
	return strings.Contains(program, "python") || scriptExtensions[strings.TrimRight(program, "0123456789.")] != nil
}

// isSessionService reports whether an account's own systemd started the process unasked. What a person
// launches gets a scope, a unit named app-… (from a menu) or run-… (from systemd-run), or its terminal's unit.
func isSessionService(cgroups string) bool {
	for line := range strings.Lines(cgroups) {
		folder, unit := path.Split(strings.TrimSpace(line))
		if !strings.Contains(folder, "/user@") || !strings.HasSuffix(unit, ".service") {
			continue
		}
		fromMenu := strings.HasPrefix(unit, "app-") && !strings.HasSuffix(unit, "autostart.service")
		fromShell := strings.HasPrefix(unit, "run-") || strings.Contains(unit, "terminal") || strings.Contains(unit, "tmux")
		return !fromMenu && !fromShell
	}
	return false
}
