package gpurun

import (
	"fmt"

	"gpubot/internal/message"
	"gpubot/internal/text"
)

// title is what a named run calls itself: "sweep #7", with the number that the bot's
// messages use. It is empty for a run with no name.
func (r *runner) title() string {
	if r.request == nil || r.request.Number == 0 {
		return r.Batch
	}
	return fmt.Sprintf("%s #%d", r.Batch, r.request.Number)
}

// warn writes a line even with --quiet, unless that is what it last said on the topic.
func (r *runner) warn(topic, format string, args ...any) {
	prefix := "gpubot: "
	if r.Batch != "" {
		prefix += r.title() + ": "
	}
	r.news.Say(topic, prefix+fmt.Sprintf(format, args...)+"\n")
}

// say writes a line of progress.
func (r *runner) say(topic, format string, args ...any) {
	if !r.Quiet {
		r.warn(topic, format, args...)
	}
}

// sayPosition says where the run stands in line. A batch's runs share a terminal and
// all move up together, so each says that only once.
func (r *runner) sayPosition(format string, args ...any) {
	if r.Batch == "" || !r.saidPosition {
		r.say("waiting", format, args...)
	}
	r.saidPosition = true
}

// nameFailure says which run of a batch has failed, or never started. Only the terminal
// can tie its number to its arguments, since the bot never learns those.
func (r *runner) nameFailure(code int, err error) {
	command := message.Clean(text.ShellWords(r.Argv))
	switch {
	case r.Batch == "":
	case err != nil:
		r.warn("failure", "gave up on: %s", command)
	case code != 0:
		r.warn("failure", "failed with exit status %d: %s", code, command)
	}
}
