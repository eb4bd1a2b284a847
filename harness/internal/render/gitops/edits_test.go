package gitops_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

var editCount = flag.Int("edits", 490, "how many random edits TestEveryRandomEditIsAccountedFor makes")

// editable is a repository, with the test's own account of the edits that may change nothing.
// Both patterns match an edit's name, such as "drop apps/a.yaml spec.interval".
type editable struct {
	path    string
	files   files
	options suite.LoadOptions
	// harmless edits may be read, and unreached ones must not be.
	harmless, unreached string
}

const editedChartTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  tag: "v{{ .Values.tag }}"
  zone: "z{{ .Values.zone }}"
`

func editedChart(more files) files {
	maps.Copy(more, files{
		"chart/Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
		"chart/values.yaml":        "{tag: 1, zone: north}",
		"chart/templates/web.yaml": editedChartTemplate,
		"chart/templates/off.yaml": "{{ if .Values.worker }}\n" + configMap("", "worker", "a: b") + "\n{{ end }}\n",
		"other/cluster.yaml":       configMap("other", "other", "a: b"),
	})
	return more
}

// What no template shows changes nothing, and neither does a template's name. Helm fills in a missing apiVersion.
const harmlessInChart = `^add-key chart/values\.yaml|^(value|add-key) chart/Chart\.yaml( version)?$|^drop chart/Chart.yaml apiVersion|` +
	`^(rename|move) chart/templates/\S+ (to chart/templates)?$|^add-file chart$|^move (other/\S+|envs/test\.yaml) to chart$`

// unusedChart is for a repository that deploys neither the chart nor the other folder.
const unusedChart = `^(value|add-key|drop|rename|delete|add-file) (other|chart)|^move (other|chart)\S* to (other|chart)`

var editables = map[string]editable{
	"Flux": {
		path: "cluster",
		files: editedChart(files{
			"cluster/all.yaml": documents(
				kustomization("apps", "./apps", "interval: 1h, prune: true, targetNamespace: shop, "+
					"postBuild: {substitute: {ZONE: east}, substituteFrom: [{kind: ConfigMap, name: vars}]}"),
				kustomization("tools", "./tools", "prune: true, images: [{name: tool, newTag: two}]"),
				configMap("flux-system", "vars", "SIZE: large"),
			),
			"apps/settings.yaml":       withoutNamespace("ConfigMap", "settings", `data: {zone: "z${ZONE}", size: "s${SIZE}"}`),
			"apps/web.yaml":            helmRelease("shop", "chart", "interval: 1h, releaseName: web, values: {zone: west}"),
			"tools/kustomization.yaml": "{resources: [tool.yaml], namePrefix: our-}",
			"tools/tool.yaml":          withoutNamespace("Pod", "tool", "spec: {containers: [{name: main, image: 'tool:one'}]}"),
		}),
		harmless: harmlessInChart + `|spec\.(interval|prune)$|^rename (apps|cluster)/|` +
			// The source that bootstrap made is this repository, by any name.
			`sourceRef\.(name|namespace)$|` +
			// These are overridden, or nothing uses them.
			`chart/values\.yaml zone|^add-key \S+ spec\.(values|postBuild\.substitute)$|apps/web\.yaml metadata\.namespace$|` +
			`^value tools/tool\.yaml spec\.containers\.image$|` +
			// A release stays when another Kustomization takes it over.
			`^move apps/web\.yaml to cluster$|` +
			// kustomize reads no other key.
			`^add-key tools/kustomization\.yaml$`,
		unreached: `^(value|add-key|drop|rename|delete) other/|^add-file (other|tools)$|^move other/\S+ to tools$`,
	},
	"Argo CD": {
		path: "argo",
		files: editedChart(files{
			"argo/all.yaml": documents(
				application("web", "project: default, revisionHistoryLimit: 3, syncPolicy: {automated: {prune: true}}, source: {"+ownURL+
					", path: chart, helm: {valueFiles: [../envs/prod.yaml], parameters: [{name: tag, value: two}]}}"),
				application("apps", "syncPolicy: {automated: {prune: true}}, source: {"+ownURL+", targetRevision: main, path: apps}"),
			),
			"envs/prod.yaml":     "{zone: west}",
			"envs/test.yaml":     "{zone: east}",
			"apps/settings.yaml": withoutNamespace("ConfigMap", "settings", "data: {a: b}"),
			"apps/claim.yaml":    withoutNamespace("PersistentVolumeClaim", "data", "spec: {storageClassName: fast}"),
		}),
		harmless: harmlessInChart + `|revisionHistoryLimit$|^rename (apps|argo)/|chart/values\.yaml|^add-key envs/prod|Chart\.yaml name$|` +
			// With no finalizer, deleting an Application leaves what it installed.
			`argo/all\.yaml metadata\.(name|namespace)$|^(delete|move) argo/all\.yaml|^drop \S+ spec\.source\.targetRevision$`,
		unreached: `^(value|add-key|drop|rename|delete) (other/|envs/test)|^add-file (other|envs)$|` +
			// Argo CD skips YAML that names no kind.
			`^move (other/\S+|envs/test\.yaml) to (other|envs)$|^move envs/test\.yaml to (apps|argo)$`,
	},
	"ApplicationSet": {
		path: "argo",
		files: editedChart(files{
			"argo/set.yaml": applicationSet("{{path.basename}}-{{zone}}", "{{path}}", "generators: [{matrix: {generators: ["+
				"{git: {"+ownURL+", files: [{path: 'envs/*.yaml'}], pathParamPrefix: env}}, "+
				"{git: {"+ownURL+", revision: main, directories: [{path: 'apps/*'}]}}]}}]"),
			"envs/prod.yaml":          "{zone: west}",
			"apps/shop/settings.yaml": withoutNamespace("ConfigMap", "settings", "data: {a: b}"),
			"apps/blog/claim.yaml":    withoutNamespace("PersistentVolumeClaim", "data", "spec: {storageClassName: fast}"),
		}),
		harmless: `^rename (apps|argo|envs)/|^add-key envs/|^drop \S+ \S+\.git\.revision$|^value \S+ \S+\.pathParamPrefix$|` +
			// The same objects are made by a set of another name. Argo CD skips YAML that names no kind.
			`argo/set\.yaml metadata\.(name|namespace)$|^move chart/(values|Chart)\.yaml to (apps|argo)`,
		unreached: unusedChart,
	},
	"ResourceSet": {
		path: "cluster",
		files: editedChart(files{
			"cluster/inputs.yaml": inputProvider("more", "{type: Static, defaultValues: {team: blue}}"),
			"cluster/set.yaml": resourceSet("  wait: true\n  inputs: [{team: red}]\n  inputsFrom: [{name: more}]\n" +
				"  resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: << inputs.team >>}, data: {a: b}}]"),
		}),
		harmless:  `^rename cluster/|spec\.wait$|^add-key \S+ spec\.(inputs|defaultValues)$|^move chart/(values|Chart)\.yaml to cluster`,
		unreached: unusedChart,
	},
	"another repository": {
		path: "cluster", options: suite.LoadOptions{Sources: map[string]string{vendorURL: "../vendor"}},
		files: files{
			"cluster/source.yaml": vendorSource("branch: main"),
			"cluster/shop.yaml":   strings.Replace(helmRelease("shop", "chart", "values: {tag: 1}"), "name: flux-system", "name: vendor", 1),
			"other/cluster.yaml":  configMap("other", "other", "a: b"),
		},
		harmless:  `^rename cluster/|^add-key \S+ spec\.values$|spec\.values(\.tag)?$|^drop \S+ spec\.ref(\.branch)?$`,
		unreached: `^(value|add-key|drop|rename|delete) other/|^add-file other$`,
	},
	"command": {
		path: "deploy", options: suite.LoadOptions{Render: "for file in *.yaml ../base/*.yaml; do echo; echo ---; cat $file; done"},
		files: files{
			"deploy/a.yaml": configMap("shop", "a", "a: b"), "base/b.yaml": configMap("shop", "b", "a: b"),
			"other/cluster.yaml": configMap("other", "other", "a: b"),
		},
		harmless:  `^rename (deploy|base)/`,
		unreached: `^(value|add-key|drop|rename|delete) other/|^add-file other$`,
	},
	"chart": {
		path:      "chart",
		files:     editedChart(files{}),
		harmless:  harmlessInChart,
		unreached: `^(value|add-key|drop|rename|delete) other/|^add-file other$`,
	},
}

func withoutNamespace(kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s", kind, name, rest)
}

// edit is one change to a repository.
type edit struct {
	name    string
	changes files
}

// TestEveryRandomEditIsAccountedFor makes one edit at a time. It changes the plan, or is refused, or is on the test's
// list of harmless edits, or lies where nothing reaches. An edit that is drawn again is not tried again.
func TestEveryRandomEditIsAccountedFor(t *testing.T) {
	for name, e := range editables {
		t.Run(name, func(t *testing.T) {
			repository(t, e.files)
			editedChart(files{}).under("../vendor").write(t)
			_ = loaded(t, e.path, suite.LoadOptions{Base: "HEAD", Render: e.options.Render, Sources: e.options.Sources})
			random, tried := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
			for range *editCount / len(editables) {
				next := e.files.randomEdit(t, random)
				if key := fmt.Sprint(next.changes); !tried[key] {
					tried[key] = true
					e.try(t, next)
				}
			}
			t.Logf("%d different edits", len(tried))
		})
	}
}

func (e editable) try(t *testing.T, next edit) {
	next.changes.write(t)
	defer func() {
		for name := range next.changes {
			files{name: e.files[name]}.write(t)
		}
	}()
	isUnreached := regexp.MustCompile(e.unreached).MatchString(next.name)
	e.options.Base, e.options.AllowUnread = "HEAD", true
	s, err := load(t, e.path, e.options)
	if err != nil || s.Plan.Unreachable != nil {
		assert.False(t, isUnreached, "%s: %v", next.name, err)
		return
	}
	var paths []string
	states := map[result.DifferenceState]bool{}
	for _, d := range s.Plan.Reading.Differences {
		paths, states[d.State] = append(paths, d.Path), true
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(next.changes)), paths, "%s: each file has one state", next.name)
	switch {
	case isUnreached:
		assert.Equal(t, map[result.DifferenceState]bool{result.Elsewhere: true}, states, next.name)
		assert.True(t, s.NoChange(), next.name)
	case s.Plan.Reading.Refusal() != nil:
		assert.True(t, states[result.NotCovered], "%s is refused, and no file is to blame", next.name)
	case !s.NoChange():
		assert.True(t, states[result.Rehearsed], "%s changes the plan, and no file is to blame", next.name)
	default:
		assert.Regexp(t, e.harmless, next.name, "it passes unseen")
		assert.False(t, states[result.Rehearsed] || states[result.NotCovered], next.name)
	}
}

func (f files) under(dir string) files {
	moved := files{}
	for name, text := range f {
		moved[filepath.Join(dir, name)] = text
	}
	return moved
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func (f files) randomEdit(t *testing.T, random *rand.Rand) edit {
	names := slices.Sorted(maps.Keys(f))
	file, folder := pick(random, names), filepath.Dir(pick(random, names))
	moved := filepath.Join(folder, "moved.yaml")
	switch verb := pick(random, []string{"value", "value", "add-key", "drop", "drop", "add-file", "move", "delete"}); {
	case verb == "add-file":
		return edit{"add-file " + folder, files{filepath.Join(folder, "added.yaml"): configMap("shop", "added", "a: b")}}
	case verb == "move" && folder == filepath.Dir(file):
		return edit{"rename " + file + " ", files{file: "", moved: f[file]}}
	case verb == "move":
		return edit{"move " + file + " to " + folder, files{file: "", moved: f[file]}}
	case verb == "delete":
		return edit{"delete " + file, files{file: ""}}
	case strings.Contains(file, "templates/"):
		return editLine(random, verb, file, f[file])
	default:
		return editYAML(t, random, verb, file, f[file])
	}
}

// editLine is for a template, which is not YAML.
func editLine(random *rand.Rand, verb, file, text string) edit {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	i := random.IntN(len(lines))
	name := fmt.Sprintf("%s %s line %d", verb, file, i+1)
	switch verb {
	case "value":
		lines[i] = strings.Replace(lines[i], ": ", ": x", 1) + "x"
	case "add-key":
		lines = slices.Insert(lines, i, "extra: x")
	default:
		lines = slices.Delete(lines, i, i+1)
	}
	return edit{name, files{file: strings.Join(lines, "\n") + "\n"}}
}

func editYAML(t *testing.T, random *rand.Rand, verb, file, text string) edit {
	texts := strings.Split(text, "\n---\n")
	i := random.IntN(len(texts))
	var root yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(texts[i]), &root))
	var choices []func() (path string)
	var visit func(path string, n *yaml.Node)
	visit = func(path string, n *yaml.Node) {
		add := func(path string, do func()) { choices = append(choices, func() string { do(); return path }) }
		switch {
		case n.Kind == yaml.ScalarNode && verb == "value":
			add(path, func() { n.Value, n.Tag = cmp.Or(otherValues[n.Value], n.Value+"x"), "" })
		case n.Kind == yaml.MappingNode && verb == "add-key":
			add(path, func() {
				n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "extra"}, &yaml.Node{Kind: yaml.ScalarNode, Value: "x"})
			})
		}
		for j, child := range n.Content {
			if n.Kind != yaml.MappingNode {
				visit(path, child)
			} else if j%2 == 1 {
				inner := strings.TrimPrefix(path+"."+n.Content[j-1].Value, ".")
				visit(inner, child)
				if verb == "drop" {
					add(inner, func() { n.Content = slices.Delete(n.Content, j-1, j+1) })
				}
			}
		}
	}
	visit("", &root)
	path := pick(random, choices)()
	edited, err := yaml.Marshal(&root)
	require.NoError(t, err)
	texts[i] = string(edited)
	return edit{strings.TrimSpace(verb + " " + file + " " + path), files{file: strings.Join(texts, "\n---\n")}}
}

// otherValues keep a value valid.
var otherValues = map[string]string{"true": "false", "1h": "2h", "1.0.0": "1.0.1", "3": "4"}
