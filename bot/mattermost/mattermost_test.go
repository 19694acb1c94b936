package mattermost

import (
	"fmt"
	"strings"
	"testing"

	parser "github.com/mattermost/mattermost/server/public/shared/markdown"

	"log/slog"

	"gpubot/internal/config"
	"gpubot/internal/message"
)

func TestBadOptionsAreRefusedWithTheirFix(t *testing.T) {
	const url = "https://chat.example.org"
	for want, o := range map[string]config.Mattermost{
		"mattermost.url must be": {URL: "https://bot:hunter2@chat.example.org", Token: "t"},
		"Bot Accounts":           {URL: url},
		"Slash Commands":         {URL: url, Token: "t", CommandToken: []config.Secret{"c", ""}},
		"public_url must be":     {URL: url, Token: "t", CommandToken: []config.Secret{"c"}},
	} {
		_, err := New(&config.Config{Mattermost: &o, PublicURL: "gpubot:8080"}, slog.Default())
		if !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAButtonThatTakesAnothersPlaceHasAnotherID(t *testing.T) {
	ids := map[string]bool{}
	for _, b := range []message.Button{{Command: "claim", Ref: "offer:1"}, {Command: "claim", Ref: "offer:2"}, {Command: "release", Ref: "offer:1"}} {
		ids[actionID(0, b)] = true
	}
	if len(ids) != 3 {
		t.Errorf("the ids are %v", ids)
	}
}

func FuzzProseIsOnlyTextAndCodeToTheServersParser(f *testing.F) {
	f.Add("- @all ", "``", "[a](b) www.example.org :smile:")
	f.Add("", "", "www. 0")
	f.Fuzz(func(t *testing.T, before, code, after string) {
		line := prose(message.Text{{Text: before}, {Text: code, Code: true}, {Text: after}})
		parser.Inspect(line, func(part any) bool {
			switch p := part.(type) {
			case nil, *parser.Document, *parser.Paragraph, *parser.CodeSpan:
			case *parser.Text:
				if strings.ContainsAny(p.Text, "@`*") {
					t.Errorf("%q has the bare text %q", line, p.Text)
				}
			default:
				t.Errorf("%q has a %T", line, part)
			}
			return true
		})
	})
}
