package fleet

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Submit is the lines that ask the scheduler of h for as many GPUs, of the same
// types, as gpus, which s picked: the login and set-up lines if there are any,
// then srun and #SBATCH, or qrsh. They charge the account of the latest job of
// any of the logins. It is nil for a host that no scheduler has reported.
func (s *Selector) Submit(h *Host, gpus []*GPU, logins []string) []string {
	if h.Node == nil || len(gpus) == 0 {
		return nil
	}
	c := h.Node.Cluster
	lines := slices.DeleteFunc([]string{c.Login, c.Setup}, func(line string) bool { return line == "" })
	if c.Kind == GridEngine {
		return append(lines, "qrsh "+shellWords(s.qrsh(h, gpus, c.account(logins))))
	}
	flags := shellWords(s.srun(h, gpus, c.account(logins)))
	return append(lines, "srun "+flags+" --pty bash", "#SBATCH "+flags)
}

func (s *Selector) srun(h *Host, gpus []*GPU, account string) []string {
	var words, gres []string
	if partition := s.partition(h.Node); partition != "" {
		words = append(words, "--partition="+partition)
	}
	if s.needsNode(h, gpus) {
		words = append(words, "--nodelist="+cmp.Or(h.Node.Name, h.Name))
	}
	for i, pool := range h.Node.Pools {
		n := 0
		for _, g := range gpus {
			if h.Node.pool(g) == i {
				n++
			}
		}
		if n > 0 {
			gres = append(gres, strings.TrimSuffix("gpu:"+pool.Type, ":")+":"+strconv.Itoa(n))
		}
	}
	words = append(words, "--gres="+strings.Join(gres, ","))
	site := withoutFlag(h.Node.Cluster.Flags, "-p", "--partition")
	if account != "" {
		words, site = append(words, "--account="+account), withoutFlag(site, "-A", "--account")
	}
	return append(words, site...)
}

func (s *Selector) qrsh(h *Host, gpus []*GPU, project string) []string {
	var words []string
	c := h.Node.Cluster
	if queue := s.partition(h.Node); s.needsNode(h, gpus) {
		words = append(words, "-q", queue+"@"+cmp.Or(h.Node.Name, h.Name))
	} else if queue != "" {
		words = append(words, "-q", queue)
	}
	if h.Node.Slots {
		words = append(words, "-l", c.Resource)
	} else {
		words = append(words, "-l", c.Resource+"="+strconv.Itoa(len(gpus)))
	}
	site := withoutFlag(c.Flags, "-q")
	if project != "" {
		words, site = append(words, "-P", project), withoutFlag(site, "-P")
	}
	return append(words, site...)
}

// pool is the index of the Pool that a counted GPU, "#n", comes from.
func (n *Node) pool(g *GPU) int {
	place, _ := strconv.Atoi(strings.TrimPrefix(g.Label, "#"))
	for i, pool := range n.Pools {
		if place -= pool.Total; place <= 0 {
			return i
		}
	}
	return -1
}

// partition is the node's partition that s names, or else its best.
func (s *Selector) partition(n *Node) string {
	if i := slices.IndexFunc(n.Partitions, s.names); i >= 0 {
		return n.Partitions[i]
	}
	if len(n.Partitions) == 0 {
		return ""
	}
	return n.Partitions[0]
}

func (s *Selector) names(place string) bool {
	return slices.ContainsFunc(s.Places, func(p Place) bool { return strings.EqualFold(p.Name, place) })
}

// needsNode reports whether a partition and a type say less than s does, so
// that on another node the job might not get what was asked for.
func (s *Selector) needsNode(h *Host, gpus []*GPU) bool {
	byPlace := len(s.Places) > 0 && !s.names(h.Node.Cluster.Name) && !slices.ContainsFunc(h.Node.Partitions, s.names)
	byModel := len(s.Models) > 0 && slices.ContainsFunc(gpus, func(g *GPU) bool {
		i := h.Node.pool(g)
		return i < 0 || !slices.ContainsFunc(s.Models, func(m string) bool { return ModelHas(h.Node.Pools[i].Type, m) })
	})
	return byPlace || byModel || s.MemoryGB > 0 || len(s.Toolkits) > 0
}

func (c *Cluster) account(logins []string) string {
	var latest Charge
	for _, login := range logins {
		if charge, ok := c.Latest[login]; ok && !charge.At.Before(latest.At) {
			latest = charge
		}
	}
	return latest.Account
}

// withoutFlag drops an option, under any of its names, with its value.
func withoutFlag(words []string, names ...string) []string {
	var kept []string
	for i := 0; i < len(words); i++ {
		joined := func(name string) bool {
			return strings.HasPrefix(words[i], name+"=") || len(name) == 2 && strings.HasPrefix(words[i], name)
		}
		if slices.Contains(names, words[i]) {
			i++
		} else if !slices.ContainsFunc(names, joined) {
			kept = append(kept, words[i])
		}
	}
	return kept
}

// CancelLine is the one line that ends a job, from a person's own machine.
func (c *Cluster) CancelLine(jobID string) string {
	program := "scancel"
	if c.Kind == GridEngine {
		program = "qdel"
	}
	line := program + " " + ShellQuote(jobID)
	if c.Setup != "" {
		line = c.Setup + "; " + line
	}
	switch {
	case c.Login == "":
		return line
	case c.Profile:
		return c.Login + " " + ShellQuote("bash -lc "+ShellQuote(line))
	case line == program+" "+jobID:
		return c.Login + " " + line
	}
	return c.Login + " " + ShellQuote(line)
}

// NextFree is the earliest time by which time limits will have freed what s
// needs on one scheduled host. It is zero if no limit says, or if nothing has to end.
func (s *Selector) NextFree(hosts []*Host) (at time.Time, on *Host) {
	ending := func(g *GPU) bool { return g.State == Free || g.InUse() && g.Job != nil && !g.Job.End.IsZero() }
	for _, h := range hosts {
		if h.Node == nil {
			continue
		}
		gpus := s.Pick(h, ending)
		if gpus == nil {
			continue
		}
		ends := make([]time.Time, len(gpus))
		for i, g := range gpus {
			if g.Job != nil {
				ends[i] = g.Job.End
			}
		}
		slices.SortFunc(ends, time.Time.Compare)
		if end := ends[s.Need()-1]; !end.IsZero() && (on == nil || end.Before(at)) {
			at, on = end, h
		}
	}
	return at, on
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+:,./=-]*$`)

// ShellQuote makes text one word to a shell, and to an #SBATCH line.
func ShellQuote(text string) string {
	switch {
	case plainWord.MatchString(text):
		return text
	case strings.Contains(text, "'") && !strings.ContainsAny(text, "\"$`\\!"):
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellQuote(word)
	}
	return strings.Join(quoted, " ")
}
