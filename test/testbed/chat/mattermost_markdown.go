package chat

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mattermost/mattermost/server/public/model"
	"github.com/mattermost/mattermost/server/public/shared/markdown"
)

var (
	clickableID = regexp.MustCompile(`^[A-Za-z0-9]+$`)
	// clientMarkup is what the apps style, though the server's parser takes it for text.
	clientMarkup = regexp.MustCompile("(?m)[*~|$`]|\\b_|_\\b|^#|^[-=]+$")
	slackSpecial = regexp.MustCompile(`<!(channel|here|all)>`)
)

// fromSlack is the translation that an answer gets unless it opts out.
func fromSlack(text string, skip bool) string {
	if skip {
		return text
	}
	return slackSpecial.ReplaceAllString(text, "@$1")
}

// readPost reads a post with the server's own Markdown parser. The lock must be held.
func (s *mattermost) readPost(text string, attachments []*model.MessageAttachment) Message {
	m := Message{Raw: toJSON(object{"message": text, "attachments": attachments})}
	s.readMarkdown(&m, text)
	for _, attachment := range attachments {
		s.readMarkdown(&m, attachment.Pretext)
		s.readMarkdown(&m, attachment.Text)
		for _, a := range attachment.Actions {
			if a.Name == "" || a.Integration == nil || a.Integration.URL == "" || a.Id != "" && !clickableID.MatchString(a.Id) {
				_ = s.violatef("a button that can't be clicked: %s", toJSON(a))
				continue
			}
			m.Buttons = append(m.Buttons, a.Name)
			m.actions = append(m.actions, action{id: a.Id, value: a.Integration.URL, context: []byte(toJSON(a.Integration.Context))})
		}
	}
	m.finish()
	return m
}

func (s *mattermost) readMarkdown(m *Message, source string) {
	// The server looks for mentions in runs of text, which escapes and entities don't interrupt.
	var text, runs strings.Builder
	endLine := func() {
		if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
			text.WriteString("\n")
		}
	}
	markdown.Inspect(source, func(part any) bool {
		if _, isText := part.(*markdown.Text); !isText && part != nil {
			runs.WriteString(" ")
		}
		switch p := part.(type) {
		case *markdown.Paragraph, *markdown.SoftLineBreak, *markdown.HardLineBreak:
			endLine()
		case *markdown.FencedCode:
			endLine()
			text.WriteString(p.Code())
			m.Fixed = append(m.Fixed, strings.TrimSuffix(p.Code(), "\n"))
		case *markdown.CodeSpan:
			text.WriteString(p.Code)
		case *markdown.Text:
			text.WriteString(p.Text)
			runs.WriteString(p.Text)
			m.Markup = append(m.Markup, clientMarkup.FindAllString(p.Text, -1)...)
		case *markdown.Autolink:
			m.Links = append(m.Links, p.Destination())
			m.Markup = append(m.Markup, "link preview") // for which the server fetches it
			text.WriteString(p.Destination())
			return false
		case *markdown.InlineLink:
			m.Links = append(m.Links, p.Destination())
		case *markdown.List:
			m.Markup = append(m.Markup, "list")
		case *markdown.BlockQuote:
			m.Markup = append(m.Markup, "quote")
		case *markdown.IndentedCode:
			m.Markup = append(m.Markup, "indented code")
		case *markdown.Emoji:
			m.Markup = append(m.Markup, "emoji")
		case *markdown.InlineImage, *markdown.ReferenceImage, *markdown.ReferenceLink:
			m.Markup = append(m.Markup, "image or reference")
		}
		return true
	})
	endLine()
	m.Text += text.String()
	m.Pinged = append(m.Pinged, s.mentions(runs.String())...)
}

func (s *mattermost) mentions(text string) []string {
	var found []string
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool {
		return !strings.ContainsRune(":.-_@", c) && !unicode.IsLetter(c) && !unicode.IsNumber(c)
	}) {
		name, mentioned := strings.CutPrefix(strings.ToLower(strings.Trim(word, ":.-_")), "@")
		if mentioned && (slices.Contains([]string{"all", "channel", "here"}, name) || s.userByName(name) != nil) {
			found = append(found, "@"+name)
		}
	}
	return found
}
