package probe

import (
	"strconv"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// cgroup is what a process's control groups give away.
type cgroup struct {
	container, job string
	// uid is the account whose session or job holds the process.
	uid string
}

var (
	cgroupUser   = text.NewPattern(`/(?:user-(\d+)\.slice|slurm[^/]*/uid_(\d+))`)
	cgroupJob    = text.NewPattern(`slurm[^\n]*/job_(\d+)|slurmstepd\.scope/(s[0-9A-Z]{13})\b`)
	cgroupDocker = text.NewPattern(`/docker[/-][0-9a-f]{12}`)
)

func parseCgroup(paths string) cgroup {
	var g cgroup
	switch {
	case strings.Contains(paths, "kubepods"):
		g.container = "kubernetes"
	case strings.Contains(paths, "/libpod"):
		g.container = "podman"
	case strings.Contains(paths, "/docker") && cgroupDocker.MatchString(paths):
		g.container = "docker"
	}
	if m := cgroupUser.FindStringSubmatch(paths); m != nil {
		g.uid = m[1] + m[2]
	}
	if strings.Contains(paths, "slurm") {
		if m := cgroupJob.FindStringSubmatch(paths); m != nil {
			g.job = text.Line(m[1]+m[2], 32)
		}
	}
	return g
}

type account struct {
	login, home, shell string
	uid                uint64
}

// accounts holds what `getent passwd` answered.
type accounts struct {
	// byKey finds an account by UID or by login.
	byKey map[string]account
	// firstUID is the lowest UID of a person: UID_MIN in /etc/login.defs.
	firstUID uint64
}

func parseAccounts(passwd string) accounts {
	a := accounts{byKey: map[string]account{}, firstUID: 1000}
	for line := range strings.Lines(passwd) {
		f := strings.Split(strings.TrimSpace(line), ":")
		if len(f) < 7 || f[0] == "" {
			continue
		}
		uid, err := strconv.ParseUint(f[2], 10, 32)
		if err != nil {
			continue
		}
		entry := account{login: text.Line(f[0], 256), uid: uid, home: f[len(f)-2], shell: f[len(f)-1]}
		if _, taken := a.byKey[f[2]]; !taken {
			a.byKey[f[2]] = entry
		}
		if !Whole(f[0]).Known { // A login of digits must not pass for a UID.
			a.byKey[f[0]] = entry
		}
	}
	return a
}

// lookup returns the owner for a UID or a login; the zero Owner if it is neither.
func (a *accounts) lookup(key string) fleet.Owner {
	const nobody, unset, firstDynamic = 65534, 1<<32 - 1, 61184
	if entry, ok := a.byKey[key]; ok {
		dynamic := entry.uid >= firstDynamic && entry.uid < nobody && strings.HasSuffix(entry.shell, "nologin")
		return fleet.Owner{Login: entry.login, System: entry.uid < a.firstUID || entry.uid == nobody || dynamic}
	}
	uid, err := strconv.ParseUint(key, 10, 32)
	switch {
	case err != nil || uid == unset:
		return fleet.Owner{}
	case uid == 0:
		return fleet.Owner{Login: "root", System: true}
	}
	return fleet.Owner{Login: strconv.FormatUint(uid, 10), Guess: true, System: uid < a.firstUID || uid == nobody}
}

// owner finds the person behind a process, or else its own account.
func (a *accounts) owner(e *procEntry, g cgroup) fleet.Owner {
	self := a.lookup(e.uid)
	if g.container == "" && self.Certain() {
		return self
	}
	// Root and service accounts act for whoever logged in. A UID with no name may be a
	// person whom the directory failed to find, so it is looked behind only in a container.
	var behind []string
	if self.System || g.container != "" {
		behind = []string{e.loginUID, g.uid}
		if g.container == "docker" || g.container == "kubernetes" {
			behind = behind[1:] // A login UID there is that of whoever started the daemon.
		}
	}
	for _, key := range append(behind, e.subordinateOf) {
		if o := a.lookup(key); o.Certain() {
			return o
		}
	}
	if g.container == "" {
		return self
	}
	// Images and pods choose UIDs of their own, which may be a stranger's on the host.
	mounted := a.mountedHome(e.mounts)
	chosenByImage := e.uid == "1000" || e.uid == "1001" || g.container == "kubernetes"
	uncontradicted := mounted == "" && !chosenByImage
	switch {
	case self.Certain() && (mounted == self.Login || uncontradicted):
		return self
	case mounted != "":
		return fleet.Owner{Login: mounted, Guess: true}
	}
	self.Guess = self.Guess || self.Certain()
	return self
}

// mountedHome returns the one person whose home, or a part of it, is among the mounts.
func (a *accounts) mountedHome(mounts []string) string {
	found := ""
	for _, mount := range mounts {
		parts := strings.Split(mount, "/")
		for i, part := range parts {
			entry, ok := a.byKey[part]
			isPerson := ok && entry.login == part && a.lookup(part).Certain()
			if !isPerson || !entry.livesAt(strings.Join(parts[:i+1], "/")) {
				continue
			}
			if found != "" && found != part {
				return ""
			}
			found = entry.login
		}
	}
	return found
}

// livesAt reports whether a mount's path is the account's home. The path is relative
// to its file system, so it may lack the home's first folders, or add some.
func (a account) livesAt(path string) bool {
	return a.home != "" && (strings.HasSuffix(a.home, path) || strings.HasSuffix(path, a.home))
}

var proofCode = text.NewPattern(`^[a-z0-9]{8,32}$`)

// proofs reads lines of "UID CODE". A UID with no name proves nothing.
func (a *accounts) proofs(lines string) []fleet.Proof {
	var proofs []fleet.Proof
	for line := range strings.Lines(lines) {
		uid, code, _ := strings.Cut(strings.TrimSpace(line), " ")
		if entry, ok := a.byKey[uid]; ok && proofCode.MatchString(code) {
			proofs = append(proofs, fleet.Proof{Login: entry.login, Code: strings.Clone(code)})
		}
	}
	return proofs
}
