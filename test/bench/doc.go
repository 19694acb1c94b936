// Package bench measures the built bot against the goals in docs/performance.md.
// Each benchmark runs for a fixed time or number of rounds, and fails if it
// misses a goal. Run them with `make bench` and `make soak`.
package bench
