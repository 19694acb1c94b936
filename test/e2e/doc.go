// Package e2e tests the built binary as its users meet it: against the real
// OpenSSH server, Slurm, Grid Engine, Prometheus and SMTP, and the chat stand-ins.
// Each site starts from its example in configs.
package e2e
