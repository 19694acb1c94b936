package paste

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// Submit is the lines that ask the scheduler of h for as many GPUs, of the same
// types, as gpus, which s picked: the login and set-up lines if there are any,
// then srun and #SBATCH, or qrsh. They charge the account of the latest job of
// any of the logins. It is nil for a host that no scheduler has reported.
func Submit(s selector.Selector, h *fleet.Host, gpus []*fleet.GPU, logins []string) []string {
	if h.Node == nil || len(gpus) == 0 {
		return nil
	}
	c := h.Node.Cluster
	lines := slices.DeleteFunc([]string{c.Login, c.Setup}, func(line string) bool { return line == "" })
	if c.Kind == fleet.GridEngine {
		return append(lines, "qrsh "+text.ShellWords(qrsh(s, h, gpus, latestAccount(c, logins))))
	}
	flags := text.ShellWords(srun(s, h, gpus, latestAccount(c, logins)))
	return append(lines, "srun "+flags+" --pty bash", "#SBATCH "+flags)
}

func srun(s selector.Selector, h *fleet.Host, gpus []*fleet.GPU, account string) []string {
	var words, gres []string
	if name := partition(s, h.Node); name != "" {
		words = append(words, "--partition="+name)
	}
	if needsNode(s, h, gpus) {
		words = append(words, "--nodelist="+cmp.Or(h.Node.Name, h.Name))
	}
	for i, pool := range h.Node.Pools {
		n := 0
		for _, g := range gpus {
			if poolOf(h.Node, g) == i {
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

func qrsh(s selector.Selector, h *fleet.Host, gpus []*fleet.GPU, project string) []string {
	var words []string
	c := h.Node.Cluster
	if queue := partition(s, h.Node); needsNode(s, h, gpus) {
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

// poolOf is the index of the Pool that a counted GPU, "#n", comes from.
func poolOf(n *fleet.Node, g *fleet.GPU) int {
	place, _ := strconv.Atoi(strings.TrimPrefix(g.Label, "#"))
	for i, pool := range n.Pools {
		place -= pool.Total
		if place <= 0 {
			return i
		}
	}
	return -1
}

// partition is the node's partition that s names, or else its best.
func partition(s selector.Selector, n *fleet.Node) string {
	if i := slices.IndexFunc(n.Partitions, func(p string) bool { return names(s, p) }); i >= 0 {
		return n.Partitions[i]
	}
	if len(n.Partitions) == 0 {
		return ""
	}
	return n.Partitions[0]
}

func names(s selector.Selector, place string) bool {
	return slices.ContainsFunc(s.Places, func(p selector.Place) bool { return strings.EqualFold(p.Name, place) })
}

// needsNode reports whether a partition and a type say less than s does, so
// that on another node the job might not get what was asked for.
func needsNode(s selector.Selector, h *fleet.Host, gpus []*fleet.GPU) bool {
	namesPartition := slices.ContainsFunc(h.Node.Partitions, func(p string) bool { return names(s, p) })
	byPlace := len(s.Places) > 0 && !names(s, h.Node.Cluster.Name) && !namesPartition
	byModel := len(s.Models) > 0 && slices.ContainsFunc(gpus, func(g *fleet.GPU) bool {
		i := poolOf(h.Node, g)
		return i < 0 || !slices.ContainsFunc(s.Models, func(m string) bool { return fleet.ModelHas(h.Node.Pools[i].Type, m) })
	})
	excludes := len(s.NotPlaces) > 0 || len(s.NotModels) > 0
	return byPlace || byModel || excludes || s.Order != "" || s.MemoryGB > 0 || len(s.Toolkits) > 0
}

func latestAccount(c *fleet.Cluster, logins []string) string {
	var latest fleet.Charge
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
			if strings.HasPrefix(name, "--") {
				name += "="
			}
			return strings.HasPrefix(words[i], name)
		}
		if slices.Contains(names, words[i]) {
			i++
		} else if !slices.ContainsFunc(names, joined) {
			kept = append(kept, words[i])
		}
	}
	return kept
}

// CancelJob is the one line that ends a job, from a person's own machine.
func CancelJob(c *fleet.Cluster, jobID string) string {
	program := "scancel"
	if c.Kind == fleet.GridEngine {
		program = "qdel"
	}
	line := program + " " + text.ShellQuote(jobID)
	if c.Setup != "" {
		line = c.Setup + "; " + line
	}
	switch {
	case c.Login == "":
		return line
	case c.Profile:
		return c.Login + " " + text.ShellQuote("bash -lc "+text.ShellQuote(line))
	case line == program+" "+jobID:
		return c.Login + " " + line
	}
	return c.Login + " " + text.ShellQuote(line)
}
