package source

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// findChart loads a chart from wherever the release says it is. Of Helm's own state it reads only
// the repositories and the logins, and it writes none.
func (f *Fetcher) findChart(ctx context.Context, h *scenario.Helm) (*chart.Chart, error) {
	h, err := withRepositoryURL(*h)
	if err != nil {
		return nil, err
	}
	var packed []byte
	location := Locate(h.Chart)
	switch info, statErr := os.Stat(location); {
	case registry.IsOCI(h.Repo):
		packed, err = f.pull(ctx, strings.TrimSuffix(h.Repo, "/")+"/"+h.Chart.Value, h)
	case h.Repo != "":
		packed, err = f.fromRepository(ctx, h)
	case registry.IsOCI(h.Chart.Value):
		packed, err = f.pull(ctx, h.Chart.Value, h)
	case IsURL(location):
		packed, err = f.fromURL(ctx, location, h)
	case statErr == nil && info.IsDir():
		return f.chartFolder(ctx, location, h, nil)
	default:
		packed, err = readFile(location)
	}
	if err != nil {
		return nil, err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%s is not a chart: %w", Public(h.Chart.Value), err)
	}
	return loaded, checkPackaged(loaded)
}

// withRepositoryURL resolves a repository that goes by its name in Helm: @NAME, alias:NAME, or a chart NAME/CHART.
func withRepositoryURL(h scenario.Helm) (*scenario.Helm, error) {
	if registry.IsOCI(h.Chart.Value) {
		h.Repo = "" // an upgrade inherits it from a version that came from a repository
		return &h, nil
	}
	if h.Repo == "" {
		name, chartName, _ := strings.Cut(h.Chart.Value, "/")
		if _, err := os.Lstat(Locate(h.Chart)); err == nil || chartName == "" || strings.Contains(chartName, "/") {
			return &h, nil
		}
		entry, err := namedRepository(name)
		if entry != nil {
			h.Repo, h.Chart.Value = entry.URL, chartName
		}
		return &h, err
	}
	name := strings.TrimPrefix(strings.TrimPrefix(h.Repo, "@"), "alias:")
	if name == h.Repo {
		return &h, nil
	}
	entry, err := namedRepository(name)
	if err != nil {
		return nil, err
	} else if entry == nil {
		return nil, fmt.Errorf("%s has no repository %q; add it with helm repo add, or give its URL", repositoriesFile(), name)
	}
	h.Repo = entry.URL
	return &h, nil
}

func (f *Fetcher) fromURL(ctx context.Context, location string, h *scenario.Helm) ([]byte, error) {
	u, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	a, err := accessTo(u, h)
	if err != nil {
		return nil, err
	}
	return f.fetch(f.overHTTP(ctx, u, a, checkArchive))
}

func checkArchive(data []byte) error {
	if err := checkNotAPage(data); err != nil {
		return err
	}
	if _, err := archive.LoadArchiveFiles(bytes.NewReader(data)); err != nil {
		return fmt.Errorf("it is not a whole chart archive: %w", err)
	}
	return nil
}

// pickVersion gives the wanted version if it is there, and else the newest in its range. As in Helm, an empty
// range takes any release, and only a range that names a prerelease takes one.
func pickVersion(available []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(available, wanted) {
		return wanted, nil
	}
	wanted = cmp.Or(wanted, "*")
	within, err := semver.NewConstraint(wanted)
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a range", wanted)
	}
	var versions semver.Collection
	for _, text := range available {
		if version, err := semver.NewVersion(text); err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortStableFunc(versions, func(a, b *semver.Version) int { return b.Compare(a) })
	if i := slices.IndexFunc(versions, within.Check); i >= 0 {
		return versions[i].Original(), nil
	}
	if len(versions) == 0 {
		return "", fmt.Errorf("it has no version %s", wanted)
	}
	return "", fmt.Errorf("it has no version %s; the newest is %s", wanted, versions[0].Original())
}
