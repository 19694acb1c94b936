package sshd

import (
	_ "embed" // The released line.
	"strings"
)

// releasedLine is what the first release's `gpubot authorized-key` printed.
// Hosts still hold such lines, so the file is never edited or written again.
//
//go:embed testdata/released-authorized_keys
var releasedLine string

// ReleasedKeyOptions returns the KeyOptions that lock a key to the first release's probe.
func ReleasedKeyOptions() string {
	options, _, _ := strings.Cut(releasedLine, " ssh-ed25519 ")
	return options
}
