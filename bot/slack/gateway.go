package slack

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"gpubot/bot/platform"
)

// maxAnswer is far above the answer to any method that the adapter calls.
const maxAnswer = 4 << 20

// strictClient fails a call to the Web API whose answer isn't Slack's. The library
// takes any JSON with no "error" for a success, even {"ok":false}.
type strictClient struct {
	client *http.Client
	apiURL *url.URL
}

func (c strictClient) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.client.Do(req)
	if err != nil || resp.StatusCode != http.StatusOK || !c.isMethod(req.URL) {
		return resp, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, err
	}
	answer := outcomeOf(body)
	if !answer.OK && strings.TrimSpace(answer.Error) == "" {
		return nil, platform.ErrForeignAnswer
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// isMethod tells the Web API from the address that takes a file, which answers in text.
func (c strictClient) isMethod(u *url.URL) bool {
	method, found := strings.CutPrefix(u.Path, c.apiURL.Path+"/")
	return found && u.Host == c.apiURL.Host && !strings.Contains(method, "/")
}

// outcome is the part that all of Slack's answers in JSON have.
type outcome struct {
	OK    bool
	Error string
}

// outcomeOf is zero for anything else.
func outcomeOf(body []byte) outcome {
	var o outcome
	if json.Unmarshal(body, &o) != nil {
		return outcome{}
	}
	return o
}

// named returns a call's error, or one for a success that doesn't name what was asked for.
func named(name string, err error) error {
	if err == nil && name == "" {
		return platform.ErrForeignAnswer
	}
	return err
}
