// Package testbed holds what tests share. Its subpackages start real servers
// or strict stand-ins, always on loopback.
package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Skip skips a test whose real part is missing. With GPUBOT_REQUIRE_REAL set,
// as it is in CI, it fails the test instead.
func Skip(t testing.TB, missing string) {
	t.Helper()
	if os.Getenv("GPUBOT_REQUIRE_REAL") != "" {
		t.Fatalf("this test needs %s", missing)
	}
	t.Skipf("needs %s", missing)
}

// Program returns the path of an installed program, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Skip(t, name)
	return ""
}

// Root skips the test unless it can act as other Unix accounts.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Skip(t, "root")
	}
}

// Captures returns a path below the folder of real program output that
// GPUBOT_CAPTURES names, or skips the test.
func Captures(t testing.TB, elem ...string) string {
	t.Helper()
	return outside(t, "GPUBOT_CAPTURES", elem)
}

// Traces returns a path below the folder of real labs' traces that GPUBOT_TRACES names, or skips the test.
func Traces(t testing.TB, elem ...string) string {
	t.Helper()
	return outside(t, "GPUBOT_TRACES", elem)
}

// outside finds data that isn't ours to keep in the repository.
func outside(t testing.TB, variable string, elem []string) string {
	t.Helper()
	dir := os.Getenv(variable)
	if dir == "" {
		t.Skip("needs " + variable)
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Eventually waits until done reports true. The limit is there to end a broken
// test, not to measure speed.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
