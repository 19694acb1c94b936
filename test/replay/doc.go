// Package replay plays a lab's recorded load through the real engine, and counts
// what the bot would have said. docs/simulation.md gives the format and the results.
package replay
