package message

import "time"

// Item is a message in the outbox. Its JSON form is stored.
type Item struct {
	// ID orders the outbox.
	ID int64 `json:"id"`
	// Reason names the rule's reason for sending it, for the log: "offer", "idle".
	Reason string  `json:"reason"`
	To     Address `json:"to"`
	// Person is the id of the person behind To, if there is one.
	Person  string  `json:"person,omitempty"`
	Message Message `json:"message"`
	ReplyTo string  `json:"reply_to,omitempty"`
	// From is the id of the person whose words it carries. Erasing them erases it.
	From string `json:"from,omitempty"`

	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// HoldInQuietHours delays it until the person's quiet hours are over.
	HoldInQuietHours bool `json:"courteous,omitempty"`
	// Condition is checked again just before sending.
	Condition Condition `json:"if,omitzero"`

	// Key lets later items replace this one.
	Key string `json:"key,omitempty"`
	// Replaces is the Key of the message to edit. If that was never sent or can't
	// be edited the item is dropped, or with OrSend goes as a new message.
	Replaces string `json:"replaces,omitempty"`
	OrSend   bool   `json:"or_send,omitempty"`
	// EditOnly marks an edit that tells the reader nothing new, and so is never sent as a new message.
	EditOnly bool `json:"tidy,omitempty"`
}

// Condition names the fact that a message rests on. The rule that owns the
// Kind says whether it still holds, and hears what became of the message.
type Condition struct {
	Kind string `json:"kind"`
	ID   int64  `json:"id"`
}

// Delivery is what became of an Item.
type Delivery string

// The ways in which an Item can end.
const (
	Delivered Delivery = "delivered"
	// Dropped items had expired or stopped being true.
	Dropped     Delivery = "dropped"
	Unreachable Delivery = "unreachable"
)
