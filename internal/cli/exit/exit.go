// Package exit has the command line's exit codes. Scripts depend on them.
package exit

import "fmt"

// The exit codes. The last three are as a shell reports them.
const (
	No          = 1 // nothing matches, it timed out, or a check failed
	Usage       = 2 // bad usage or config
	Silent      = 3 // no host answered
	CannotRun   = 126
	NotFound    = 127
	Interrupted = 130
)

// Error is an error with its own exit code. Any other error means Usage.
type Error struct {
	Code int
	// Err is nil if everything has been said already.
	Err error
}

func (e Error) Error() string { return fmt.Sprint("exit status ", e.Code) }

// Errorf returns an Error with a message.
func Errorf(code int, format string, args ...any) error {
	return Error{code, fmt.Errorf(format, args...)}
}
