// Package people knows who is who: chat accounts, Unix logins, and the links
// between them. It does no I/O.
package people

import (
	"context"
	"errors"

	"gpubot/internal/message"
)

// Account is a chat user as their platform describes them. Only Address is
// beyond the user's own control.
type Account struct {
	Address message.Address
	// Username is the handle, and Name what colleagues call them.
	Username, Name string
	// Email is empty where the platform hides it.
	Email string
	// Zone is an IANA time zone, or empty.
	Zone string
	// Guest is set for guests and for people from another organisation.
	Guest bool
}

// ErrNoAccount means that no active human account matches.
var ErrNoAccount = errors.New("no such chat account")

// ErrHidden means that the platform won't say whether one account exists.
// That may pass, and is no sign that the account has closed.
var ErrHidden = errors.New("the bot may not look that account up")

// Finder looks accounts up on one platform. Each method returns ErrNoAccount
// when the platform itself says that there is no match, or has no such look-up; any
// other error means "try again later".
type Finder interface {
	ByID(ctx context.Context, id string) (Account, error)
	ByEmail(ctx context.Context, email string) (Account, error)
	ByUsername(ctx context.Context, username string) (Account, error)
}
