package remote

import (
	"bytes"
	"crypto/sha256"
	"fmt"
)

// Frame is a script's own output, told apart from whatever the login printed. The
// script prints "MARKER begin", its body, and "MARKER end" with the body's SHA-256.
// The marker is new for each run, so nobody on the host can print a frame.
type Frame struct {
	Begun, Ended bool
	// Trailer is all that follows "MARKER end ".
	Body, Trailer []byte
}

// Frame finds the frame in a script's output.
func (o Output) Frame(marker string) Frame {
	_, rest, begun := bytes.Cut(o.Stdout, []byte(marker+" begin\n"))
	body, trailer, ended := bytes.Cut(rest, []byte(marker+" end "))
	return Frame{Begun: begun, Ended: ended, Body: body, Trailer: trailer}
}

// Intact reports whether the body matches its checksum.
func (f Frame) Intact() bool {
	return bytes.HasPrefix(f.Trailer, fmt.Appendf(nil, "%x", sha256.Sum256(f.Body)))
}

// Framed returns body in a frame, for a simulated host to answer without a shell.
func Framed(marker string, body []byte) []byte {
	return fmt.Appendf(nil, "\n%s begin\n%s%[1]s end %[3]x  -\n", marker, body, sha256.Sum256(body))
}
