package text_test

import (
	"os/exec"
	"testing"

	"gpubot/internal/text"
)

func TestAQuotedWordReachesAProgramUnchanged(t *testing.T) {
	for _, word := range []string{"", "a b", "it's", `it's "$HOME"`, "`id`", "*", "~", "=x", "#", "a\nb", `\'`, "{a,b}", "é!'"} {
		if out, err := exec.Command("sh", "-c", "printf '[%s]' "+text.ShellQuote(word)).Output(); err != nil || string(out) != "["+word+"]" {
			t.Errorf("%q came out as %s, %v", word, out, err)
		}
	}
}
