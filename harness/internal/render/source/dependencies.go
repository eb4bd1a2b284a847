package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// chartFolder loads a chart as it would be after "helm dependency build". Helm's own dependency manager is not used,
// since it writes to the folder and to Helm's cache, and knows no mirror. parents are the charts that led to this one.
func (f *Fetcher) chartFolder(ctx context.Context, dir string, h *scenario.Helm, parents []os.FileInfo) (*chart.Chart, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }) {
		return nil, fmt.Errorf("%s depends on itself", dir)
	}
	loaded, err := loader.LoadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if err := checkVendored(loaded); err != nil {
		return nil, fmt.Errorf("%s: %w; run helm dependency update, or delete it from charts/", dir, err)
	}
	for _, dependency := range loaded.Metadata.Dependencies {
		if hasDependency(loaded, dependency) {
			continue
		}
		sub, err := f.dependency(ctx, dir, loaded, dependency, h, append(parents, info))
		if err != nil {
			return nil, fmt.Errorf("%s: dependency %s: %w", dir, dependency.Name, err)
		}
		loaded.AddDependency(sub)
		folder := "charts/" + sub.Name() + "-" + sub.Metadata.Version + "/"
		for _, file := range sub.Raw {
			loaded.Raw = append(loaded.Raw, &common.File{Name: folder + file.Name, Data: file.Data})
		}
	}
	return loaded, nil
}

// dependency fetches a chart that parent declares and does not hold.
func (f *Fetcher) dependency(
	ctx context.Context, dir string, parent *chart.Chart, d *chart.Dependency, h *scenario.Helm, parents []os.FileInfo,
) (sub *chart.Chart, err error) {
	locked := lockedVersion(parent, d)
	switch folder, isLocal := strings.CutPrefix(d.Repository, "file://"); {
	case d.Repository == "":
		return nil, fmt.Errorf("it names no repository, and %s does not hold it", filepath.Join(dir, "charts"))
	case isLocal && filepath.IsAbs(folder):
		sub, err = f.chartFolder(ctx, folder, h, parents)
	case isLocal:
		sub, err = f.chartFolder(ctx, filepath.Join(dir, folder), h, parents)
	case parent.Lock != nil && locked == "":
		return nil, fmt.Errorf("the lock file has no version of it that matches %s; run helm dependency update", d.Version)
	default:
		from := *h // for its way to reach a repository
		from.Chart.Value, from.Repo, from.Version = d.Name, d.Repository, cmp.Or(locked, d.Version)
		sub, err = f.findChart(ctx, &from)
	}
	if err == nil && !satisfies(sub, d) {
		err = fmt.Errorf("%s has %s %s, and not %s %s", Public(d.Repository), sub.Name(), sub.Metadata.Version, d.Name, d.Version)
	}
	return sub, err
}

// checkVendored finds a chart in charts/ that is not the declared one. Helm would install it with no word,
// so that an upgrade of the dependency would change nothing.
func checkVendored(parent *chart.Chart) error {
	for _, sub := range parent.Dependencies() {
		var wanted []string
		matched := false
		for _, d := range parent.Metadata.Dependencies {
			locked := lockedVersion(parent, d)
			switch {
			case d.Name != sub.Name():
			case !satisfies(sub, d):
				wanted = append(wanted, "the chart declares "+d.Version)
			case isRemote(d) && locked != "" && !inRange(locked, sub.Metadata.Version):
				wanted = append(wanted, "the lock file has "+locked)
			default:
				matched = true
			}
		}
		if len(wanted) > 0 && !matched {
			return fmt.Errorf("charts/ holds %s %s, but %s", sub.Name(), sub.Metadata.Version, strings.Join(wanted, " and "))
		}
	}
	return nil
}

// checkPackaged finds a dependency that an archive lacks. Helm fetches none for an archive.
func checkPackaged(packaged *chart.Chart) error {
	for _, d := range packaged.Metadata.Dependencies {
		if !slices.ContainsFunc(packaged.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == d.Name }) {
			return fmt.Errorf("chart %s was packaged without its dependency %s; package it with --dependency-update", packaged.Name(), d.Name)
		}
	}
	return nil
}

func isRemote(d *chart.Dependency) bool {
	return d.Repository != "" && !strings.HasPrefix(d.Repository, "file://")
}

func hasDependency(parent *chart.Chart, d *chart.Dependency) bool {
	return slices.ContainsFunc(parent.Dependencies(), func(sub *chart.Chart) bool { return satisfies(sub, d) })
}

func satisfies(sub *chart.Chart, d *chart.Dependency) bool {
	return sub.Name() == d.Name && inRange(d.Version, sub.Metadata.Version)
}

func inRange(wanted, version string) bool {
	return wanted == "" || wanted == "*" || wanted == version || chartutil.IsCompatibleRange(wanted, version)
}

// lockedVersion is empty if there is no lock file, or if it is older than the declaration.
func lockedVersion(parent *chart.Chart, d *chart.Dependency) string {
	if parent.Lock == nil {
		return ""
	}
	// Helm locks them in the order declared, which tells apart two aliases of one chart.
	candidates := parent.Lock.Dependencies
	if i := slices.Index(parent.Metadata.Dependencies, d); i < len(candidates) {
		candidates = slices.Concat(candidates[i:i+1], candidates)
	}
	for _, locked := range candidates {
		if locked != nil && locked.Name == d.Name && inRange(d.Version, locked.Version) {
			return locked.Version
		}
	}
	return ""
}
