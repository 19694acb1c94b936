package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

const checkProxy = "Check any proxy between gpubot and Azure."

var errUnreadable = &fleet.Problem{Cause: "Azure's answer can't be read", Fix: checkProxy}

// refusal is an answer with an error status.
type refusal struct {
	problem *fleet.Problem
	status  int
	wait    time.Duration
}

func (r *refusal) Error() string { return r.problem.Error() }

func (r *refusal) Unwrap() error { return r.problem }

// Backoff is how long Azure asked to be left alone.
func (r *refusal) Backoff() time.Duration { return r.wait }

func refused(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

// halts reports whether a poll should make no more calls after err.
func halts(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || refused(err, http.StatusTooManyRequests))
}

// refusalOf leaves out Azure's own sentence where that names the bot's identity.
func refusalOf(what call, response *http.Response, body []byte) *refusal {
	var answer struct {
		Error struct{ Code, Message string }
	}
	_ = json.Unmarshal(body, &answer) // the status may be all there is
	code := text.Line(cmp.Or(answer.Error.Code, "HTTP "+strconv.Itoa(response.StatusCode)), 200)
	r := &refusal{problem: &fleet.Problem{}, status: response.StatusCode, wait: retryAfter(response.Header.Get("Retry-After"))}
	switch p := r.problem; {
	case r.status == http.StatusUnauthorized:
		p.Cause = "Azure doesn't accept gpubot's sign-in (" + code + ")"
		p.Fix = "Check that the identity belongs to the subscription's tenant (AZURE_TENANT_ID)."
	case r.status == http.StatusForbidden:
		p.Cause = fmt.Sprintf("gpubot's Azure identity is refused access to %s (%s)", what.scope, code)
		p.Fix = "Give it a role there that allows " + what.permission() + ". A new role can take some minutes to apply."
	case r.status == http.StatusTooManyRequests:
		r.wait = cmp.Or(r.wait, time.Minute)
		p.Cause = "Azure is limiting requests, and asks for a pause of " + text.Duration(r.wait)
		p.Fix = "If this lasts, raise azure.poll."
	case code == "SubscriptionNotFound":
		p.Cause = "Azure has no such subscription, or gpubot's identity has no role in it"
		p.Fix = `Compare azure.subscription with "az account list -o table".`
	case code == "ResourceGroupNotFound":
		p.Cause = "Azure can't find " + what.scope.String()
		p.Fix = `Compare azure.resource_groups with "az group list -o table".`
	case r.status >= http.StatusInternalServerError:
		p.Cause, p.Fix = "Azure failed to answer ("+code+")", "If this lasts, see Service Health in the Azure portal."
	default:
		p.Cause, p.Fix = "Azure refused the request ("+code+")", text.Line(answer.Error.Message, 200)
	}
	return r
}

// retryAfter reads seconds or a date, and holds the wait to an hour.
func retryAfter(header string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), time.Hour)
}

var entraCode = text.NewPattern(`AADSTS\d+`)

// signInProblem keeps only the code of azidentity's error, which runs to many
// lines and quotes whole responses.
func signInProblem(err error) *fleet.Problem {
	p := &fleet.Problem{
		Cause: "gpubot can't sign in to Azure",
		Fix:   `Set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, give its machine a managed identity, or run "az login" as its user.`,
	}
	switch code := entraCode.FindString(err.Error()); code {
	case "":
	case "AADSTS7000215", "AADSTS7000222":
		p.Cause += ": the client secret is wrong or has expired (" + code + ")"
		p.Fix = "Put a current secret's value, not its id, in AZURE_CLIENT_SECRET."
	default:
		p.Cause += " (" + code + ")"
	}
	return p
}

func transportProblem(err error) *fleet.Problem {
	if p, ok := errors.AsType[*fleet.Problem](err); ok {
		return p
	}
	p := &fleet.Problem{Cause: "Azure didn't answer in time", Fix: "Check that gpubot's machine can reach management.azure.com, through HTTPS_PROXY if need be."}
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		p.Cause = "Azure can't be reached (" + text.Line(err.Error(), 200) + ")"
	}
	return p
}
