package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"
	"oras.land/oras-go/v2/errdef"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// findChart loads a chart from wherever the release says it is. It reads and writes none of Helm's own state
// but the registry logins, which it only reads.
func (f *Fetcher) findChart(ctx context.Context, h *scenario.Helm) (*chart.Chart, error) {
	var archive []byte
	var err error
	location := Locate(h.Chart)
	switch info, statErr := os.Stat(location); {
	case registry.IsOCI(h.Repo):
		archive, err = f.pull(ctx, strings.TrimSuffix(h.Repo, "/")+"/"+h.Chart.Value, h)
	case h.Repo != "":
		archive, err = f.fromRepository(ctx, h)
	case registry.IsOCI(h.Chart.Value):
		archive, err = f.pull(ctx, h.Chart.Value, h)
	case statErr == nil && info.IsDir():
		return f.chartFolder(ctx, location, h, nil)
	default:
		archive, err = f.Read(ctx, location)
	}
	if err != nil {
		return nil, err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	return loaded, checkPackaged(loaded)
}

func (f *Fetcher) fromRepository(ctx context.Context, h *scenario.Helm) ([]byte, error) {
	if !IsURL(h.Repo) {
		return nil, fmt.Errorf("repo must be a URL, not %q", h.Repo)
	}
	indexURL, err := repo.ResolveReferenceURL(h.Repo, "index.yaml")
	if err != nil {
		return nil, errors.New("repo is not a valid URL")
	}
	data, err := f.Read(ctx, indexURL)
	if err != nil {
		return nil, err
	}
	var index repo.IndexFile
	if err := yaml.Unmarshal(data, &index); err != nil {
		return nil, fmt.Errorf("%s is not a chart index: %w", Public(indexURL), err)
	}
	name := h.Chart.Value
	index.Entries = map[string]repo.ChartVersions{name: slices.DeleteFunc(index.Entries[name], func(v *repo.ChartVersion) bool {
		return v == nil || v.Metadata == nil || len(v.URLs) == 0
	})}
	if len(index.Entries[name]) == 0 {
		var names struct{ Entries map[string][]struct{} }
		_ = yaml.Unmarshal(data, &names) // only for the hint
		return nil, fmt.Errorf("%s has no chart %q%s", Public(h.Repo), name, input.Suggest(name, slices.Collect(maps.Keys(names.Entries))))
	}
	index.SortEntries()
	entry, err := index.Get(name, h.Version)
	if err != nil {
		return nil, fmt.Errorf("%s has no version %s of %s; the newest is %s", Public(h.Repo), h.Version, name, index.Entries[name][0].Version)
	}
	chartURL, err := repo.ResolveReferenceURL(h.Repo, entry.URLs[0])
	if err != nil {
		return nil, err
	}
	if registry.IsOCI(chartURL) {
		return f.pull(ctx, chartURL, h)
	}
	return f.Read(ctx, chartURL)
}

// bounded gives a context to a client that takes none.
type bounded struct{ ctx context.Context }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	return http.DefaultTransport.RoundTrip(request.WithContext(b.ctx))
}

func (f *Fetcher) pull(ctx context.Context, reference string, h *scenario.Helm) ([]byte, error) {
	u, err := url.Parse(reference)
	if err != nil {
		return nil, errors.New("chart is not a valid oci:// reference")
	}
	name, tag, _ := strings.Cut(u.Path, ":")
	version := cmp.Or(h.Version, tag)
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v")); err != nil {
		return nil, fmt.Errorf("a chart in an OCI registry needs an exact version, not %q", version)
	}
	u.Path = name + "-" + version + ".tgz"
	return f.remote(u, func() ([]byte, error) {
		ctx, cancel := forDownload(ctx)
		defer cancel()
		options := []registry.ClientOption{registry.ClientOptWriter(io.Discard), registry.ClientOptHTTPClient(&http.Client{Transport: bounded{ctx}})}
		if h.PlainHTTP {
			options = append(options, registry.ClientOptPlainHTTP())
		}
		client, err := registry.NewClient(options...)
		if err != nil {
			return nil, err
		}
		pulled, err := client.Pull(u.Host + name + ":" + version)
		if errors.Is(err, errdef.ErrNotFound) {
			return nil, fmt.Errorf("%s has no version %s", Public(reference), version)
		} else if err != nil {
			return nil, UnreachableError{fmt.Errorf("pulling %s: %w", Public(reference), err)}
		}
		return pulled.Chart.Data, nil
	})
}
