// Package faults tests the built bot under faults. Its tests run at a size that
// suits `go test`, or with GPUBOT_FULL=1 at full size. With GPUBOT_RACE=1 the
// bot is built with the race detector.
package faults
