package doctor

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	colour "github.com/jedib0t/go-pretty/v6/text"

	"gpubot/bot/terminal"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/text"
)

// Check is an area that is checked. Scripts depend on the names.
type Check string

// The checks, in the order that they are made.
const (
	Config   Check = "config"
	Hosts    Check = "hosts"
	State    Check = "state"
	Listen   Check = "listen"
	Callback Check = "callback"
	Chat     Check = "chat"
	Email    Check = "email"
	Channels Check = "channels"
	Admins   Check = "admins"
	People   Check = "people"
	TestDM   Check = "test_dm"
)

// Status is how a check came out.
type Status string

// The statuses. Only Failed stops the bot from doing what its config says.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Finding is one result.
type Finding struct {
	Check  Check  `json:"check"`
	Status Status `json:"status"`
	// Subject is the host, file, platform or person concerned, if there is one.
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	// Fix is empty if there is nothing to do, or if Detail says it.
	Fix string `json:"fix"`
}

func (c Check) ok(subject, detail string) Finding { return Finding{c, OK, subject, detail, ""} }

func (c Check) warn(subject, detail, fix string) Finding {
	return Finding{c, Warning, subject, detail, fix}
}

func (c Check) fail(subject, detail, fix string) Finding {
	return Finding{c, Failed, subject, detail, fix}
}

// faults makes a failure of each line of an error.
func (c Check) faults(subject string, err error) (findings []Finding) {
	problem := fleet.ProblemOf(err)
	for line := range strings.Lines(problem.Cause) {
		findings = append(findings, c.fail(subject, strings.TrimSpace(line), problem.Fix))
	}
	return findings
}

// without hides the secrets that a server may have quoted back. Very short
// ones are left, since hiding them inside ordinary words would give them away.
func (f Finding) without(secrets []string) Finding {
	for _, secret := range secrets {
		if len(secret) >= 8 {
			f.Detail, f.Fix = strings.ReplaceAll(f.Detail, secret, "[secret]"), strings.ReplaceAll(f.Fix, secret, "[secret]")
		}
	}
	return f
}

// Render writes the finding as whole lines.
func (f Finding) Render(s terminal.Style) string {
	mark := map[Status]string{
		OK:      s.Paint("ok  ", colour.FgGreen),
		Warning: s.Paint("warn", colour.FgYellow),
		Failed:  s.Paint("FAIL", colour.FgRed, colour.Bold),
	}[f.Status]
	detail := f.Detail
	if f.Subject != "" {
		detail = f.Subject + ": " + detail
	}
	lines := fmt.Sprintf("%s  %-8s  %s\n", mark, f.Check, message.Clean(detail))
	if f.Fix != "" {
		lines += fmt.Sprintf("%16s%s\n", "", message.Clean(f.Fix))
	}
	return lines
}

// Report is every finding of a run.
type Report []Finding

func (r Report) count(status Status) (n int) {
	for _, f := range r {
		if f.Status == status {
			n++
		}
	}
	return n
}

func (r Report) has(check Check, status Status) bool {
	return slices.ContainsFunc(r, func(f Finding) bool { return f.Check == check && f.Status == status })
}

// Passed reports whether nothing failed.
func (r Report) Passed() bool { return r.count(Failed) == 0 }

// BadConfig reports whether the bot would refuse the config itself.
func (r Report) BadConfig() bool { return r.has(Config, Failed) }

// Summary is one sentence.
func (r Report) Summary() string {
	verdict := "No check failed"
	if !r.Passed() {
		verdict = text.Count(r.count(Failed), "check") + " failed"
	}
	if n := r.count(Warning); n > 0 {
		verdict += "; " + text.Count(n, "warning")
	}
	return verdict + "."
}

// MarshalJSON writes {"ok": …, "checks": […]}.
func (r Report) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		OK     bool      `json:"ok"`
		Checks []Finding `json:"checks"`
	}{r.Passed(), r})
}
