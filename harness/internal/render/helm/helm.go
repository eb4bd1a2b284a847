// Package helm holds Helm 3's and Helm 4's libraries behind one interface. No other package imports Helm 3, or
// renders or installs with Helm 4.
package helm

import (
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/engine"
)

// Major is a major version of Helm. Zero stands for Default.
type Major int

// The versions.
const (
	V3      Major = 3
	V4      Major = 4
	Default       = V4
)

func (m Major) String() string { return fmt.Sprintf("Helm %d", int(m.OrDefault())) }

// OrDefault is never zero.
func (m Major) OrDefault() Major {
	if m == 0 {
		return Default
	}
	return m
}

// library is what the two versions do differently.
type library interface {
	prepare(files []*File, values map[string]any) (*Prepared, error)
	// render runs in the child process.
	render(r request, cluster engine.ClientProvider) (map[string]string, error)
	split(file string) map[string]string
	sort(files map[string]string) (manifests, hooks []Document, err error)
	run(ctx context.Context, a Action) (Stored, error)
}

func (m Major) library() library {
	if m == V3 {
		return helm3{}
	}
	return helm4{}
}

// File is one of a chart's files, by its path in the chart.
type File = common.File
