package message

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Address is a user or a channel on one platform. Its JSON form is stored.
type Address struct {
	Platform string `json:"platform"`
	// ID is the platform's permanent id, or for Mail the address.
	ID      string `json:"id"`
	Channel bool   `json:"channel,omitempty"`
}

func (a Address) String() string { return a.Platform + ":" + a.ID }

// Ref is a Sender's own handle on a message that it has sent.
type Ref string

// Envelope is one attempt to send a message.
type Envelope struct {
	To Address
	// Key is the same for every attempt at one message. A Sender uses it to
	// remove duplicates where its platform allows.
	Key     string
	Message Message
	// Replaces asks for that earlier message to be edited in place.
	Replaces Ref
	// EditOnly marks an edit that tells the reader nothing new. A Sender that can't
	// edit drops it, and sends any other edit as a new message.
	EditOnly bool
	// ReplyTo is the e-mail address that answers to an e-mail should go to.
	ReplyTo string
}

// Sender delivers to one platform. It is safe for concurrent use and does not
// retry: an error other than those below means "try again later". The Ref
// means nothing after an error.
type Sender interface {
	Send(ctx context.Context, e Envelope) (Ref, error)
}

var (
	// ErrUnreachable means that no retry will reach this recipient: a deactivated
	// user, a channel that the bot can't post in, a refused mailbox.
	ErrUnreachable = errors.New("the recipient can't be reached")
	// ErrGone means that the message to replace was deleted or can't be edited.
	ErrGone = errors.New("the earlier message can't be edited")
)

// RetryAfterError is a platform's request to send nothing for a while.
type RetryAfterError struct{ Wait time.Duration }

func (e *RetryAfterError) Error() string { return fmt.Sprintf("rate limited for %s", e.Wait) }

// Unwrap makes backoff.Retry wait for as long as the platform asks.
func (e *RetryAfterError) Unwrap() error { return &backoff.RetryAfterError{Duration: e.Wait} }

// RetryAfter is the pause that an error asks for, or 0.
func RetryAfter(err error) time.Duration {
	if limit, ok := errors.AsType[*RetryAfterError](err); ok {
		return limit.Wait
	}
	return 0
}
