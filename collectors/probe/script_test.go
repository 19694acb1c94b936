package probe

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

// A key that is locked to the probe refuses every other version of it, so any
// change to the script's text stops those hosts until their keys are replaced.
func TestTheProbeIsTheOneThatInstalledKeysHold(t *testing.T) {
	const (
		releasedVersion = "be5b326bd251"
		releasedCommand = "5aad4d1fb9045f2342d6e5a59a9d7d29ae9b9a678441b43f19aa9d80c4c081aa"
	)
	if sent := script("M", time.Minute, false); !strings.HasPrefix(sent, "# gpubot-probe "+releasedVersion+" M 60\n") {
		t.Errorf("the script starts %.40q, but installed keys hold version %s", sent, releasedVersion)
	}

	// The packed bytes may differ between versions of Go, so compare what they unpack to.
	_, packed, _ := strings.Cut(ForcedCommand(), "echo ")
	packed, _, _ = strings.Cut(packed, " ")
	zip, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		t.Fatal(err)
	}
	command, err := io.ReadAll(zip)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(command)); got != releasedCommand {
		t.Errorf("the forced command has the hash %s, want %s", got, releasedCommand)
	}
}

func TestTheHostGivesUpBeforeItsCaller(t *testing.T) {
	for _, timeout := range []time.Duration{time.Second, 5 * time.Second, time.Minute} {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		if got := patience(ctx); got >= timeout || got < timeout/4 {
			t.Errorf("with a timeout of %v the host waits %v", timeout, got)
		}
		cancel()
	}
}
