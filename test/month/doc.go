// Package month holds the simulations of docs/simulation.md, as tests: a month
// in a lab, and the nudges on labelled workloads. Both run the real engine, and
// judge it by what people receive and by what really ran.
package month
