package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// slackContent is a message as Slack takes it.
type slackContent struct {
	Text      string          `json:"text"`
	Blocks    json.RawMessage `json:"blocks,omitempty"`
	linkNames bool
}

// node is a block, or anything within one.
type node struct {
	Type, URL, Value, Range string
	BlockID                 string `json:"block_id"`
	ActionID                string `json:"action_id"`
	UserID                  string `json:"user_id"`
	Verbatim                bool
	Text, Style             json.RawMessage
	Elements, Fields        []node
}

var (
	bracketedPing = regexp.MustCompile(`<(?:!(here|channel|everyone|subteam)|@(\w+))[^>]*>`)
	plainPing     = regexp.MustCompile(`\B@[\w.-]+`)
	slackEntities = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

func slackPings(text string, linkNames bool) []string {
	var pings []string
	for _, m := range bracketedPing.FindAllStringSubmatch(text, -1) {
		pings = append(pings, "@"+m[1]+m[2])
	}
	if linkNames {
		pings = append(pings, plainPing.FindAllString(bracketedPing.ReplaceAllString(text, ""), -1)...)
	}
	return pings
}

// blockReader builds a Message from blocks, and collects the limits that they break.
type blockReader struct {
	Message
	text strings.Builder
	errs []error
}

func readSlack(c slackContent) (Message, error) {
	r := &blockReader{Message: Message{Raw: toJSON(struct {
		Text string `json:"text"`
	}{c.Text}), Pinged: slackPings(c.Text, c.linkNames)}}
	var blocks []node
	if len(c.Blocks) > 0 {
		if err := json.Unmarshal(c.Blocks, &blocks); err != nil {
			return Message{}, fmt.Errorf("the blocks aren't a JSON list: %w", err)
		}
		r.Raw = toJSON(c)
	}
	if len(blocks) == 0 {
		r.length("the text of a message with no blocks", c.Text, 1, 40000)
		r.text.WriteString(slackEntities.Replace(c.Text))
	}
	r.count("blocks", len(blocks), 0, 50)
	r.count("bytes of blocks", len(c.Blocks), 0, 13200) // unpublished; see slackapi/bolt-js#2509
	for _, b := range blocks {
		r.block(b)
	}
	r.Text = r.text.String()
	r.finish()
	return r.Message, errors.Join(r.errs...)
}

func (r *blockReader) count(what string, n, least, most int) {
	if n < least || n > most {
		r.errs = append(r.errs, fmt.Errorf("%s: %d, where %d to %d are allowed", what, n, least, most))
	}
}

func (r *blockReader) length(what, s string, least, most int) {
	r.count("characters in "+what, utf8.RuneCountInString(s), least, most)
}

func (r *blockReader) unknown(n node, within string) {
	r.errs = append(r.errs, fmt.Errorf("the type %q is not accepted in %s", n.Type, within))
}

// decode gives the zero value for JSON of the wrong shape, which then breaks a limit.
func decode[T any](raw json.RawMessage) T {
	var v T
	_ = json.Unmarshal(raw, &v)
	return v
}

func (r *blockReader) block(b node) {
	r.length("a block_id", b.BlockID, 0, 255)
	switch b.Type {
	case "divider":
	case "header":
		r.textObject("a header", decode[node](b.Text), 150)
	case "section":
		if len(b.Fields) == 0 || len(b.Text) > 0 {
			r.textObject("a section", decode[node](b.Text), 3000)
		}
		r.count("fields", len(b.Fields), 0, 10)
		for _, f := range b.Fields {
			r.textObject("a field", f, 2000)
		}
	case "context":
		r.count("context elements", len(b.Elements), 1, 10)
		for _, e := range b.Elements {
			r.textObject("a context", e, 3000)
		}
	case "actions":
		r.buttons(b.Elements)
	case "rich_text":
		r.count("rich text elements", len(b.Elements), 1, 50)
		for _, e := range b.Elements {
			r.richText(e)
		}
	default:
		r.unknown(b, "a message")
	}
}

func (r *blockReader) textObject(what string, n node, most int) {
	text := decode[string](n.Text)
	r.length(what, text, 1, most)
	if n.Type == "mrkdwn" {
		r.Pinged = append(r.Pinged, slackPings(text, !n.Verbatim)...)
		if strings.ContainsAny(text, "*_~`") {
			r.Markup = append(r.Markup, "mrkdwn")
		}
	} else if n.Type != "plain_text" {
		r.unknown(n, what)
	}
	r.text.WriteString(slackEntities.Replace(text) + "\n")
}

func (r *blockReader) buttons(row []node) {
	r.count("buttons in a block", len(row), 1, 25)
	uses := map[string]int{}
	for _, b := range row {
		label := decode[node](b.Text)
		if b.Type != "button" || label.Type != "plain_text" {
			r.unknown(b, "an actions block, or its label isn't plain text")
		}
		text := decode[string](label.Text)
		r.length("a button's label", text, 1, 75)
		r.length("a button's value", b.Value, 0, 2000)
		r.length("a button's url", b.URL, 0, 3000)
		r.length("an action_id", b.ActionID, 0, 255)
		if uses[b.ActionID]++; b.ActionID != "" {
			r.count("uses of the action_id "+b.ActionID, uses[b.ActionID], 1, 1)
		}
		r.Buttons, r.actions = append(r.Buttons, text), append(r.actions, action{id: b.ActionID, value: b.Value})
	}
}

// richText holds a part of a rich text block to a section's length, since Slack publishes none for it.
func (r *blockReader) richText(part node) {
	var text strings.Builder
	for _, e := range part.Elements {
		switch e.Type {
		case "text":
			s := decode[string](e.Text)
			r.length("a rich text element", s, 1, 3000)
			text.WriteString(s)
			for style, on := range decode[map[string]bool](e.Style) {
				if on && style != "code" {
					r.Markup = append(r.Markup, style)
				}
			}
		case "link":
			r.length("a link", e.URL, 1, 3000)
			r.Links = append(r.Links, e.URL)
			text.WriteString(e.URL)
		case "broadcast", "user", "usergroup":
			r.Pinged = append(r.Pinged, "@"+e.Range+e.UserID)
			text.WriteString("@" + e.Range + e.UserID)
		default:
			r.unknown(e, part.Type)
		}
	}
	r.length(part.Type, text.String(), 1, 3000)
	r.text.WriteString(text.String() + "\n")
	if part.Type == "rich_text_preformatted" {
		r.Fixed = append(r.Fixed, text.String())
	} else if part.Type != "rich_text_section" {
		r.unknown(part, "rich text")
	}
}
