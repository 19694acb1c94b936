package mattermost

import (
	"slices"
	"strings"
	"testing"
)

func TestCodeAndLongerNamesAreNoMention(t *testing.T) {
	for _, text := range []string{
		"type `@gpubot release`", "``a ` @gpubot``", "```\n@gpubot release\n```", "```\n@gpubot release", "~~~\n@gpubot\n~~~",
		"@gpubot.dev", "@gpubot_2", "a@gpubot", "https://example.org/@gpubot", "@gpuboté",
	} {
		if parts := splitAtMentions(text, "gpubot"); len(parts) != 1 {
			t.Errorf("%q gave %q", text, parts)
		}
	}
	if got := splitAtMentions("`a` (@gpubot...) `b`", "gpubot"); !slices.Equal(got, []string{"`a` (", "...) `b`"}) {
		t.Errorf("between code spans, got %q", got)
	}
}

func FuzzSplittingRemovesOnlyMentions(f *testing.F) {
	f.Add("hi @GPUbot, `@gpubot` a@gpubot ```@gpubot")
	f.Fuzz(func(t *testing.T, text string) {
		if got := strings.Join(splitAtMentions(text, "gpubot"), "@gpubot"); !strings.EqualFold(got, text) {
			t.Errorf("%q came back as %q", text, got)
		}
	})
}
