package prometheus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// maxAnswer leaves room for some 10,000 hosts with eight GPUs each.
const maxAnswer = 256 << 20

// sample is one series at one instant.
type sample struct {
	Labels map[string]string `json:"metric"`
	Point  model.SamplePair  `json:"value"`
}

func (s *sample) value() float64 { return float64(s.Point.Value) }

type answer struct {
	Status, Error string
	Warnings      []string
	Data          struct {
		ResultType string
		Result     []sample
	}
}

// query evaluates an expression at a time on the server's clock, or at 0 for now.
func (c *Collector) query(ctx context.Context, expression string, at model.Time) ([]sample, error) {
	form := url.Values{"query": {expression}}
	if at != 0 {
		form.Set("time", at.String())
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.options.URL+"/api/v1/query?"+form.Encode(), nil)
	if err != nil {
		return nil, err
	}
	if o := &c.options; o.Token != "" {
		request.Header.Set("Authorization", "Bearer "+o.Token)
	} else if o.Username != "" {
		request.SetBasicAuth(o.Username, o.Password)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, unreachable(errors.Unwrap(err)) // without the URL
	}
	defer response.Body.Close()
	var a answer
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&a)
	switch {
	case ctx.Err() != nil:
		return nil, unreachable(ctx.Err())
	case response.StatusCode != http.StatusOK:
		return nil, refusal(response, a.Error)
	case err != nil || a.Status != "success" || a.Data.ResultType != "vector":
		return nil, &fleet.Problem{Cause: "Prometheus's answer can't be read", Fix: checkURL}
	case len(a.Warnings) > 0:
		// What is left out may be just the series that shows a card to be stale.
		return nil, &fleet.Problem{
			Cause: "Prometheus warns that its answer may be partial (" + clean(a.Warnings[0]) + ")",
			Fix:   "Check the stores that it reads from.",
		}
	}
	return a.Data.Result, nil
}

const checkURL = "Check prometheus.url: it is the address that comes before /api/v1/query."

func unreachable(err error) *fleet.Problem {
	if errors.Is(err, context.DeadlineExceeded) {
		return &fleet.Problem{Cause: "Prometheus didn't answer in time", Fix: "Check its load, or narrow prometheus.filter."}
	}
	return &fleet.Problem{Cause: "Prometheus can't be reached (" + clean(err.Error()) + ")", Fix: "Check that it is running, and prometheus.url."}
}

// throttled is a server's request to be left alone for a while.
type throttled struct {
	error
	wait time.Duration
}

func (t throttled) Unwrap() error { return t.error }

// Backoff is how long to put off the next poll.
func (t throttled) Backoff() time.Duration { return t.wait }

func refusal(response *http.Response, reason string) error {
	status := response.StatusCode
	p := &fleet.Problem{Cause: fmt.Sprintf("Prometheus answered with HTTP %d", status), Fix: "If this lasts, check its log."}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		p.Cause = fmt.Sprintf("Prometheus refuses gpubot access (HTTP %d)", status)
		p.Fix = "Check prometheus.token, or prometheus.username and password."
	case reason != "":
		p.Cause = "Prometheus can't run the query (" + clean(reason) + ")"
		p.Fix = "Check prometheus.filter, and the server's query limits."
	case status < http.StatusBadRequest:
		p.Cause, p.Fix = "Prometheus redirects to another address, perhaps to sign in", checkURL
	case status == http.StatusNotFound:
		p.Fix = checkURL
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		return throttled{p, min(time.Duration(seconds)*time.Second, time.Hour)}
	}
	return p
}

// clean makes a label's value, or a server's words, one short printable line.
func clean(s string) string { return text.Line(s, 160) }
