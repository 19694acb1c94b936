// Package batch holds what the collectors of batch schedulers share: a script
// whose answer is known to be whole, the site's settings, and GPU names.
package batch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // The script's shared part.
	"fmt"
	"strconv"
	"strings"

	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

//go:embed prelude.sh
var prelude string

// Section is the output and exit status of one command of a script.
type Section struct {
	Name, Out, Err string
	Status         int
}

// Exit statuses with a meaning of their own.
const (
	tooLong  = 8
	notFound = 127
)

// Answer is the whole output of one script.
type Answer struct {
	// Marker is the random word of this run, which no job's owner can know.
	Marker   string
	sections map[string]Section
}

// Section returns the named section. One that never ran has failed.
func (a *Answer) Section(name string) Section {
	if s, ok := a.sections[name]; ok {
		return s
	}
	return Section{Name: name, Status: -1}
}

// Ask runs a program, which defines the shell functions that prelude.sh calls.
// Its error is the runner's or a *fleet.Problem.
func Ask(ctx context.Context, r remote.Runner, setup, program string) (*Answer, error) {
	marker := rand.Text()
	out, err := r.Run(ctx, "marker="+marker+"\nsetup="+text.ShellQuote(setup)+"\n"+prelude+program+"start </dev/null; exit\n")
	if err != nil {
		return nil, err
	}
	return unframe(out, marker)
}

var (
	errCutShort = &fleet.Problem{
		Cause: "the scheduler's answer was cut short",
		Fix:   "If this lasts, check the network, and whether the login host ends long-running commands.",
	}
	errGarbled = &fleet.Problem{
		Cause: "the scheduler's answer was garbled on the way",
		Fix:   "Check that sha256sum is installed there, and that the login scripts print nothing in the background.",
	}
)

func unframe(out remote.Output, marker string) (*Answer, error) {
	frame := out.Frame(marker)
	if !frame.Begun {
		return nil, &fleet.Problem{
			Cause: "the login host didn't run gpubot's script" + saying(cmp.Or(string(out.Stderr), string(out.Stdout))),
			Fix:   "The account needs an ordinary shell there, and a key without a forced command.",
		}
	}
	if !frame.Ended || !bytes.HasSuffix(frame.Body, []byte(marker+" done\n")) {
		return nil, errCutShort
	}
	if !frame.Intact() {
		return nil, errGarbled
	}
	a := &Answer{Marker: marker, sections: map[string]Section{}}
	var s Section
	for part := range strings.SplitSeq(string(frame.Body), "\n"+marker+" ") {
		header, content, _ := strings.Cut(part, "\n")
		switch kind, arg, _ := strings.Cut(header, " "); kind {
		case "section":
			s = Section{Name: arg, Out: content}
		case "status":
			if status, err := strconv.Atoi(arg); err == nil {
				s.Status, s.Err = status, content
				a.sections[s.Name] = s
			}
		}
	}
	return a, nil
}

// Reply is what a script of Ask prints when its commands leave these sections.
// It lets a simulated scheduler answer without a shell.
func Reply(script string, sections ...Section) remote.Output {
	first, _, _ := strings.Cut(script, "\n")
	marker := strings.TrimPrefix(first, "marker=")
	var body []byte
	for _, s := range sections {
		body = fmt.Appendf(body, "\n%s section %s\n%s\n%[1]s status %[4]d\n%s\n", marker, s.Name, s.Out, s.Status, s.Err)
	}
	body = fmt.Appendf(body, "\n%s done\n", marker)
	return remote.Output{Stdout: remote.Framed(marker, body)}
}

// Failure explains a section that program failed to produce.
func (s Section) Failure(program string) *fleet.Problem {
	switch s.Status {
	case notFound:
		return &fleet.Problem{
			Cause: program + " isn't on the PATH, even in a login shell",
			Fix:   "Check the cluster's login in the config, or give it a setup line such as a module load.",
		}
	case tooLong:
		return &fleet.Problem{Cause: program + " printed more than gpubot reads", Fix: "Read this cluster's GPUs from Prometheus instead."}
	}
	return &fleet.Problem{
		Cause: program + " failed" + saying(cmp.Or(strings.TrimSpace(s.Err), s.Out)),
		Fix:   "Run " + program + " on the login host, as gpubot's account, to see why.",
	}
}

func saying(output string) string {
	if said := Text(output); said != "" {
		return `, and said "` + said + `"`
	}
	return ""
}

// Text makes a scheduler's or a job owner's words fit to show.
func Text(s string) string { return text.Line(s, 160) }
