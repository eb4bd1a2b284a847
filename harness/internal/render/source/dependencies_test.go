package source

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

func renderChart(t *testing.T, r *Renderer, chart string) *Release {
	t.Helper()
	h := scenario.Helm{Chart: texts(chart)[0]}
	return r.Component(t.Context(), scenario.Component{Name: "app", Helm: &h}, Target{Kubernetes: "v1.31.0"})
}

func filesUnder(t *testing.T, dir string) (files []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	}))
	return files
}

func TestUmbrellaCharts(t *testing.T) {
	render := func(name string) (images []string, err error) {
		r := renderer(t)
		r.Mirror = outside.Path(t, "upstream/mirror")
		dir := outside.Path(t, "cases/inputs/"+name)
		before := filesUnder(t, dir)
		release := renderChart(t, r, dir)
		assert.Equal(t, before, filesUnder(t, dir), "the folder is left as it was")
		return release.Images(), r.Problems.Err()
	}
	for name, want := range map[string]string{"umbrella/old": "v3.0.0", "umbrella/new": "v3.6.12", "umbrella-vendored/old": "v3.0.0"} {
		images, err := render(name)
		require.NoError(t, err, name)
		assert.Equal(t, []string{"docker.io/traefik:" + want}, images, name)
	}
	_, err := render("umbrella-vendored/new")
	assert.ErrorContains(t, err, "charts/ holds traefik 28.0.0, but the chart declares 39.0.7")
}

// chartFiles is a chart in dir whose one object is named after the chart, as its parent calls it, and its version.
func chartFiles(into map[string]string, dir, name, version, more string) map[string]string {
	into[filepath.Join(dir, "Chart.yaml")] = fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s", name, version, more)
	into[filepath.Join(dir, "templates/c.yaml")] = configMap(`"{{ .Chart.Name }}-{{ .Chart.Version }}"`)
	return into
}

func TestLocalDependencies(t *testing.T) {
	for name, c := range map[string]struct {
		declared string
		objects  []string
		problem  string
	}{
		"a folder, and its own": {declared: `{name: db, version: ^1, repository: "file://../db"}`, objects: []string{"app-1.0.0", "db-1.2.0", "lib-0.1.0"}},
		"two aliases": {
			declared: `{name: lib, alias: a, version: 0.1.0, repository: "file://../lib"}, {name: lib, alias: b, version: 0.x, repository: "file://../lib"}`,
			objects:  []string{"app-1.0.0", "a-0.1.0", "b-0.1.0"},
		},
		"another version": {declared: `{name: db, version: 2.0.0, repository: "file://../db"}`, problem: "has db 1.2.0, and not db 2.0.0"},
		"no repository":   {declared: `{name: db, version: 1.2.0}`, problem: "dependency db: it names no repository"},
		"itself":          {declared: `{name: app, version: 1.0.0, repository: "file://."}`, problem: "depends on itself"},
	} {
		t.Run(name, func(t *testing.T) {
			files := chartFiles(map[string]string{}, "app", "app", "1.0.0", "dependencies: ["+c.declared+"]")
			chartFiles(files, "db", "db", "1.2.0", `dependencies: [{name: lib, version: 0.1.0, repository: "file://../lib"}]`)
			chartFiles(files, "lib", "lib", "0.1.0", "")
			r := renderer(t)
			release := renderChart(t, r, filepath.Join(write(t, files), "app"))
			assert.ElementsMatch(t, c.objects, names(release.Objects))
			if c.problem == "" {
				assert.NoError(t, r.Problems.Err())
			} else {
				assert.ErrorContains(t, r.Problems.Err(), c.problem)
			}
		})
	}
}

func TestAVendoredChartMustBeTheDeclaredOne(t *testing.T) {
	for problem, change := range map[string]func(map[string]string){
		"holds db 0.9.0, but the chart declares ^1": func(files map[string]string) { chartFiles(files, "charts/older", "db", "0.9.0", "") },
		"holds db 1.2.0, but the lock file has 1.3.0": func(files map[string]string) {
			files["Chart.lock"] = "dependencies: [{name: db, version: 1.3.0}]"
		},
	} {
		files := chartFiles(map[string]string{}, "", "app", "1.0.0", `dependencies: [{name: db, version: ^1, repository: "@charts"}]`)
		chartFiles(files, "charts/db", "db", "1.2.0", "")
		r := renderer(t)
		renderChart(t, r, write(t, files))
		require.NoError(t, r.Problems.Err())
		change(files)
		renderChart(t, r, write(t, files))
		assert.ErrorContains(t, r.Problems.Err(), problem)
	}
}
