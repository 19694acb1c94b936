// Package conformance is one suite of tests that every chat adapter must pass,
// in each of its modes, against the stand-ins of test/testbed/chat.
//
// "go test -update" rewrites the golden files.
package conformance
