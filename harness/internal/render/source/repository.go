package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// chartIndex is as much of a repository's index.yaml as finds a chart.
type chartIndex struct {
	Entries map[string][]indexEntry `json:"entries"`
}

type indexEntry struct {
	Version string   `json:"version"`
	Digest  string   `json:"digest"`
	URLs    []string `json:"urls"`
}

func (f *Fetcher) fromRepository(ctx context.Context, h *scenario.Helm) ([]byte, error) {
	if !IsURL(h.Repo) {
		return nil, fmt.Errorf("repo must be an http://, https:// or oci:// URL, or @NAME of one of Helm's, not %q", Public(h.Repo))
	}
	indexURL, err := resolveURL(h.Repo, "index.yaml")
	if err != nil {
		return nil, err
	}
	a, err := accessTo(indexURL, h)
	if err != nil {
		return nil, err
	}
	index, err := f.index(ctx, indexURL, a)
	if err != nil {
		return nil, err
	}
	entry, err := index.find(h)
	if err != nil {
		return nil, err
	}
	if registry.IsOCI(entry.URLs[0]) {
		exact := *h
		exact.Version = entry.Version
		return f.pull(ctx, entry.URLs[0], &exact)
	}
	chartURL, err := resolveURL(h.Repo, entry.URLs[0])
	if err != nil {
		return nil, err
	}
	file := f.overHTTP(ctx, chartURL, a, entry.check)
	file.final = file.final || entry.sha256() != "" // a version that is pushed again gets another digest
	return f.fetch(file)
}

func resolveURL(base, reference string) (*url.URL, error) {
	if _, err := parseURL(base); err != nil {
		return nil, err
	}
	resolved, err := repo.ResolveReferenceURL(base, reference)
	if err != nil {
		return parseURL(reference)
	}
	return parseURL(resolved)
}

// index parses each only once, since a large repository's takes seconds.
func (f *Fetcher) index(ctx context.Context, u *url.URL, a access) (chartIndex, error) {
	index, known := f.indexes[u.String()]
	if known {
		return index, nil
	}
	file := f.overHTTP(ctx, u, a, func(data []byte) (err error) {
		index, err = parseIndex(data)
		return err
	})
	file.final = false
	if _, err := f.fetch(file); err != nil {
		return index, err
	}
	if f.indexes == nil {
		f.indexes = map[string]chartIndex{}
	}
	f.indexes[u.String()] = index
	return index, nil
}

func parseIndex(data []byte) (index chartIndex, err error) {
	if err := checkNotAPage(data); err != nil {
		return index, err
	}
	if err := yaml.Unmarshal(data, &index); err != nil {
		return index, fmt.Errorf("it is not a chart index: %w", err)
	}
	if index.Entries == nil {
		return index, errors.New("it is not a chart index: it has no entries")
	}
	return index, nil
}

func (index chartIndex) find(h *scenario.Helm) (indexEntry, error) {
	name := h.Chart.Value
	entries := slices.DeleteFunc(slices.Clone(index.Entries[name]), func(entry indexEntry) bool { return len(entry.URLs) == 0 })
	if len(entries) == 0 {
		hint := input.Suggest(name, slices.Collect(maps.Keys(index.Entries)))
		return indexEntry{}, fmt.Errorf("%s has no chart %q%s", Public(h.Repo), name, hint)
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	version, err := pickVersion(versions, h.Version)
	if err != nil {
		return indexEntry{}, fmt.Errorf("chart %s in %s: %w", name, Public(h.Repo), err)
	}
	return entries[slices.Index(versions, version)], nil
}

var sha256Digest = regexp.MustCompile(`^(?:sha256:)?([0-9a-f]{64})$`)

// sha256 is empty if the index gives no digest, or one of another kind.
func (entry indexEntry) sha256() string {
	if match := sha256Digest.FindStringSubmatch(strings.ToLower(entry.Digest)); match != nil {
		return match[1]
	}
	return ""
}

func (entry indexEntry) check(archive []byte) error {
	if err := checkArchive(archive); err != nil {
		return err
	}
	if got, want := fmt.Sprintf("%x", sha256.Sum256(archive)), entry.sha256(); want != "" && got != want {
		return fmt.Errorf("its digest is %s, but the repository's index has %s", got, want)
	}
	return nil
}
