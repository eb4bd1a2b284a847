// Package oracle holds only tests. They let real Flux, Helm and kubectl make a change, and compare what rehearse does
// with the same two revisions. `make e2e-tools` runs them, and `make record-tools` keeps what the real tools did in
// testdata. The unit test holds the plan against those recordings.
package oracle
