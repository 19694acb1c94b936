package conformance

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gpubot/internal/message"
	"gpubot/test/testbed/chat"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	hostile = "python <!channel> @all @here @alice | `x` ``` *b* _i_ ~s~ [a](http://example.org) &#64;all :smile: $x$ \\"
	export  = "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0"
)

func freeAnswer() message.Message {
	m := message.Newf("3 GPUs are free.")
	m.Table([][]string{{"thunderlane", "0, 1", "T4 16 GB"}, {"snips", "0", "M40 12 GB"}})
	m.Paste("ssh thunderlane", export)
	m.Sayf("mistmane hasn't answered for 4 min. `/gpus status` has more.")
	m.Say(message.Text{{Text: "The page is at "}, {Text: "https://gpubot.example.org/in?code=a_b_c", Link: true}})
	return withButton(m, "Claim thunderlane:0", "claim thunderlane:0")
}

// about puts a name in every place where a message can hold one.
func about(name string) message.Message {
	m := message.Newf("%s", name)
	m.Sayf("Your %s holds 28 GB, and `%s` too.", name, name)
	m.Table([][]string{{"rarity:0", name, "28 GB"}, {name}})
	m.Paste("pkill -f '"+name+"'", name)
	m.Sayf("The end.")
	return m
}

func fleet(hosts int) message.Message {
	m := message.Newf("%d hosts.", hosts)
	var rows [][]string
	for i := range hosts * 8 {
		rows = append(rows, []string{fmt.Sprintf("compute-%03d:%d", i/8, i%8), "A100 80 GB", "busy", "zoë", "python träin_漢字.py <&>"})
	}
	m.Table(rows)
	m.Paste("ssh compute-000", export)
	m.Sayf("mistmane hasn't answered for 4 min.")
	return withButton(m, "Notify me", "notify")
}

func words(s string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(s, "\u200b", "")), " ")
}

// literal returns what is wrong with seen as a showing of m, or "".
func literal(m message.Message, seen chat.Message) string {
	switch {
	case len(seen.Pinged) > 0:
		return fmt.Sprintf("it pings %q", seen.Pinged)
	case len(seen.Markup)+len(seen.Links) > 0:
		return fmt.Sprintf("it has the markup %q and the links %q", seen.Markup, seen.Links)
	case words(seen.Text) != words(m.Plain()):
		return fmt.Sprintf("it reads\n%s\nand not\n%s", seen.Text, m.Plain())
	case len(seen.Fixed) != 2 || seen.Fixed[1] != message.Clean(m.Blocks[len(m.Blocks)-2].Paste[0])+"\n"+message.Clean(m.Blocks[len(m.Blocks)-2].Paste[1]):
		return fmt.Sprintf("its fixed-width blocks are %q", seen.Fixed)
	}
	return ""
}

func TestAHostileNamePingsNobodyAndBreaksNoLayoutOnAnyRoute(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		m := about(hostile + "<@" + r.alice.ID + ">\n```\n@channel")
		for way, seen := range r.everyWay(m) {
			if fault := literal(m, seen); fault != "" {
				t.Errorf("in %s, %s", way, fault)
			}
		}
		same(t, "the label", words(r.dm(withButton(m, "Ask <!here> @all", "ask")).Buttons[0]), "Ask <!here> @all")
		same(t, "pings", r.Pinged(), nil)
	})
}

func TestAnyNameIsShownAsItIs(t *testing.T) {
	pieces := rapid.SampledFrom(append(strings.Fields(hostile+" ``` `` ` ~~~ ** __ # - + = === 1. 1) > < ! ( ) ] [ . , : ; é a @ @@ <@U1> <#C1> &amp; &lt; www.example.org a@example.org ![a](b) :) all"),
		" ", " ", "    ", "\n", "\t", "\r", "\u2028", "\u00a0", "\xff"))
	each(t, []chat.Mode{chat.SlackSocket, chat.MattermostSocket}, func(t *testing.T, r *rig) {
		r.Set(func(p *chat.Policy) { p.Unmetered = true })
		names := rapid.SliceOfN(pieces, 1, 6)
		for seed := range 600 {
			m := about(strings.Join(names.Example(seed), ""))
			if fault := literal(m, r.dm(m)); fault != "" {
				t.Fatalf("with the name %q, %s", m.Blocks[0].Text[0].Text, fault)
			}
		}
	})
}

func TestAOneTimeLinkIsClickableAndNotFetchedForAPreview(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		const link = "https://gpubot.example.org/in?code=_a_b-c_&next=1"
		var m message.Message
		m.Say(message.Text{{Text: "Sign in!"}, {Text: link, Link: true}})
		seen := r.dm(m)
		same(t, "the text", seen.Text, "Sign in!"+link)
		same(t, "the links", seen.Links, []string{link})
		same(t, "the markup", seen.Markup, nil)
	})
}

var omitted = regexp.MustCompile(`… and (\d+) more`)

func TestA200HostAnswerFitsOnEveryRouteAndSaysHowMuchIsLeftOut(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		for _, limit := range []int{16383, 4000} {
			r.Set(func(p *chat.Policy) { p.MaxPostSize = limit })
			r.restart()
			for way, seen := range r.everyWay(fleet(200)) {
				shown, more := strings.Count(seen.Text, "A100 80 GB"), omitted.FindStringSubmatch(seen.Text)
				if shown < 50 || more == nil || more[1] != strconv.Itoa(1600-shown) {
					t.Errorf("%s shows %d GPUs of 1600, and says %q", way, shown, more)
				}
				same(t, "the lines to paste in "+way, last(seen.Fixed), "ssh compute-000\n"+export)
				if !strings.HasPrefix(seen.Text, "200 hosts.") || !strings.Contains(seen.Text, "mistmane hasn't answered") {
					t.Errorf("%s has lost its first or last line", way)
				}
				if way != "a public answer" {
					same(t, "the buttons of "+way, seen.Buttons, []string{"Notify me"})
				}
			}
		}
	})
}

func TestAMessageOfAnyShapeIsAccepted(t *testing.T) {
	long := strings.Repeat("@`<&漢 ", 3000)
	shapes := map[string]message.Message{
		"nothing": {}, "a blank": message.Newf(" "), "one long line": message.Newf("%s", long), "long everything": withButton(about(long), long, "ask"),
		"only a button": withButton(message.Message{}, "", "pass"), "empty cells": {Blocks: []message.Block{{Table: [][]string{{}, {""}}}, {Paste: []string{""}}}},
	}
	var blocks, buttons message.Message
	for i := range 250 {
		blocks.Sayf("Host %d:", i)
		blocks.Table([][]string{{"0", "free"}})
		buttons = withButton(buttons, fmt.Sprint("Claim ", i), fmt.Sprint("claim node", i))
	}
	shapes["many blocks"], shapes["many buttons"] = blocks, buttons
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		r.Set(func(p *chat.Policy) { p.Unmetered, p.MaxPostSize = true, 4000 })
		r.restart()
		for name, m := range shapes {
			for way, seen := range r.everyWay(m) {
				if strings.TrimSpace(seen.Text) == "" {
					t.Errorf("%s is blank in %s", name, way)
				}
			}
		}
		same(t, "pings", r.Pinged(), nil)
	})
}

func TestMessagesAreRenderedAsInTheGoldenFiles(t *testing.T) {
	each(t, []chat.Mode{chat.SlackSocket, chat.MattermostHTTP, chat.MattermostSocket}, func(t *testing.T, r *rig) {
		for name, m := range map[string]message.Message{"free": freeAnswer(), "hostile": about(hostile)} {
			seen := r.dm(m)
			var sent bytes.Buffer
			r.ok(json.Indent(&sent, []byte(seen.Raw), "", "  "))
			readable := strings.NewReplacer(r.port.URL, "BOT", `\u003c`, "<", `\u003e`, ">", `\u0026`, "&", "\u200b", `\u200b`)
			got := fmt.Sprintf("-- seen --\n%s\n-- buttons --\n%q\n-- links --\n%q\n-- sent --\n%s\n", seen.Text, seen.Buttons, seen.Links, readable.Replace(sent.String()))
			path := filepath.Join("testdata", name+"."+string(r.Mode)+".golden")
			if *update {
				r.ok(os.WriteFile(path, []byte(got), 0o644))
			}
			want, err := os.ReadFile(path)
			r.ok(err)
			same(t, path, got, string(want))
		}
	})
}
