// Package remote runs a shell script on a host: over x/crypto/ssh, through the
// system's OpenSSH client, or locally.
package remote

import (
	"context"
	"time"
)

// MaxOutput is the most that one script may print.
const MaxOutput = 16 << 20

// Runner runs scripts on one host.
type Runner interface {
	// Run gives script to "/bin/sh -s" on standard input, with no terminal. It
	// returns soon after ctx ends. A script that ran is not an error, whatever
	// its exit status; every error is an *Error, and comes with no output.
	// A comment on the first line reaches a forced command as its first line.
	//
	// A script with a line that starts "marker=WORD" must print a Frame. Run returns once
	// that has ended, even if a process keeps the output open, and then with exit status 0.
	// Of what is printed before the frame, or on standard error, only the end is kept.
	Run(ctx context.Context, script string) (Output, error)
}

// Output is what a script printed and its exit status, with whatever the login shell printed.
type Output struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// Error says why a script couldn't be run, and what to do about it.
type Error struct {
	// Cause is a lower-case clause that doesn't repeat the host's name.
	Cause string
	// Fix is one or more sentences.
	Fix string
	// Wait is how long to leave the host alone, where retrying does harm.
	Wait time.Duration
	// Err is the underlying error, if any.
	Err error
}

func (e *Error) Error() string { return e.Cause }

// Unwrap returns the underlying error.
func (e *Error) Unwrap() error { return e.Err }

// Remedy returns Fix.
func (e *Error) Remedy() string { return e.Fix }

// Backoff returns Wait.
func (e *Error) Backoff() time.Duration { return e.Wait }
