package platform

import (
	"strings"

	"gpubot/internal/text"
)

var commandName = text.NewPattern(`(?i)^/?gpus(\s+|$)`)

// DirectCommand returns the command in a message to the bot, which may start with
// "/gpus" or "gpus" and may have been pasted as a code span.
func DirectCommand(typed string) string {
	return commandName.ReplaceAllString(unquote(typed), "")
}

// IsSlashCommand reports whether a line starts with "/gpus".
func IsSlashCommand(typed string) bool {
	return strings.HasPrefix(commandName.FindString(unquote(typed)), "/")
}

func unquote(typed string) string {
	typed = strings.TrimSpace(typed)
	if strings.HasPrefix(typed, "`") && strings.HasSuffix(typed, "`") {
		return strings.TrimSpace(strings.Trim(typed, "`"))
	}
	return typed
}

// closingMark starts a text with punctuation, and not with an emoji such as ":+1:".
var closingMark = text.NewPattern(`^[,:;.?!]+(\s|$)`)

// JoinAroundMentions joins the parts of a message that lie around mentions of the
// bot. The comma or colon that only sets off a mention at either end goes with it.
func JoinAroundMentions(parts []string) string {
	joined := ""
	for i, part := range parts {
		before, after := strings.TrimRight(joined, " "), strings.TrimLeft(part, " ")
		isPunctuated := closingMark.MatchString(after)
		switch {
		case i == 0:
			joined = strings.TrimSpace(part)
		case before == "" && isPunctuated:
			joined = closingMark.ReplaceAllString(after, "")
		case after == "" || isPunctuated:
			joined = strings.TrimSuffix(before, ",") + after
		default:
			joined = before + " " + after
		}
	}
	return strings.TrimSpace(joined)
}

// thumb matches "+1::skin-tone-3" on Slack, and "+1_medium_skin_tone" on Mattermost.
var thumb = text.NewPattern(`^(?:(\+1|thumbsup)|-1|thumbsdown)(?:::skin-tone-\d|_[a-z_]+_skin_tone)?$`)

// Thumb returns "👍" or "👎" for the name of such an emoji, and "" for any other.
func Thumb(emoji string) string {
	match := thumb.FindStringSubmatch(emoji)
	switch {
	case match == nil:
		return ""
	case match[1] != "":
		return "👍"
	}
	return "👎"
}
