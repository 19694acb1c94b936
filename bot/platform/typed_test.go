package platform

import "testing"

func TestAMentionTakesOnlyItsOwnPunctuationWithIt(t *testing.T) {
	for want, parts := range map[string][]string{
		"free": {"", ", free"}, ":+1:": {"", ":+1:"}, "ok :+1:": {"ok ", " :+1:"}, "no, keep it": {"no ", ", keep it"},
		"any free?": {"any free, ", "?"}, "a  b,": {" a  b, "}, "": {"", "!"}, "one two three": {"one ", " two ", " three"},
	} {
		if got := JoinAroundMentions(parts); got != want {
			t.Errorf("%q gave %q, want %q", parts, got, want)
		}
	}
}

func TestAnEmojiThatOnlyLooksLikeAThumbIsNone(t *testing.T) {
	for _, emoji := range []string{"", "1", "+100", "thumbsup_all", "thumbsup_parrot", "not-thumbsup", "wave::skin-tone-2"} {
		if got := Thumb(emoji); got != "" {
			t.Errorf("%q gave %q", emoji, got)
		}
	}
}
