package probe

import (
	"crypto/sha256"
	"fmt"

	"gpubot/internal/text"
)

var plainKey = text.NewPattern(`^[\w-]{1,48}$`)

// LockName is a GPU's key as one short word, for the socket by which `gpubot run`
// locks it: a socket's name has 107 bytes. Every version of gpubot must agree on it.
func LockName(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key)))
}
