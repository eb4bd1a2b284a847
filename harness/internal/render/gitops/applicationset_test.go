package gitops_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// applicationSet has a template whose Applications install a path into the namespace of their name.
func applicationSet(name, path, fields string) string {
	return manifest("argoproj.io/v1alpha1", "ApplicationSet", "argocd", "set", "spec: {"+fields+", template: {"+
		"metadata: {name: '"+name+"'}, spec: {destination: {name: in-cluster, namespace: '"+name+"'}, "+
		"syncPolicy: {automated: {prune: true}}, source: {"+ownURL+", path: '"+path+"'}}}}")
}

func clusterSecret(name, labels string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + ", namespace: argocd, " +
		"labels: {argocd.argoproj.io/secret-type: cluster, " + labels + "}}\n" +
		"stringData: {name: " + name + ", server: 'https://" + name + ".example.test'}"
}

const (
	appFolders = "{git: {" + ownURL + ", directories: [{path: apps/old, exclude: true}, {path: 'apps/*'}]}}"
	teams      = "{list: {elements: [{team: red, size: s}, {team: blue, size: m}]}}"
)

var setFiles = files{
	"apps/Shop_1/all.yaml":      withoutNamespace("ConfigMap", "shop", "data: {a: one}"),
	"apps/blog/all.yaml":        withoutNamespace("ConfigMap", "blog", "data: {a: one}"),
	"apps/old/all.yaml":         withoutNamespace("ConfigMap", "old", "data: {a: one}"),
	"teams/red/config.json":     `{"site": {"zone": "north"}}`,
	"teams/blue/eu/config.json": `[{"site": {"zone": "east"}}, {"site": {"zone": "west"}}]`,
}

func applicationsIn(s *suite.Scenario) (names []string) {
	for _, listed := range s.Plan.Reading.Releases {
		if name, isOne := strings.CutPrefix(listed.Origin, "Application argocd/"); isOne {
			names = append(names, name)
		}
	}
	return names
}

func statesIn(s *suite.Scenario) map[string]result.DifferenceState {
	all := map[string]result.DifferenceState{}
	for _, d := range s.Plan.Reading.Differences {
		all[d.Path] = d.State
	}
	return all
}

func TestEachGeneratorGivesItsApplicationsInBothFormsOfTemplate(t *testing.T) {
	repository(t, setFiles, files{"argo/z.yaml": documents(clusterSecret("dev", "tier: low"), clusterSecret("prod", "tier: high"))})
	for _, c := range []struct{ generator, older, inGo, want string }{
		{teams, "{{team}}-{{ size }}", "{{.team}}-{{.size | lower}}", "red-s blue-m"},
		{appFolders, "{{path[0]}}-{{path.basenameNormalized}}", "{{index .path.segments 0}}-{{.path.basenameNormalized}}", "apps-shop-1 apps-blog"},
		{
			"{git: {" + ownURL + ", pathParamPrefix: p, files: [{path: 'teams/*/config.json'}]}}",
			"{{p.path.basename}}-{{site.zone}}", "{{.p.path.basename}}-{{.site.zone}}", "eu-east eu-west red-north",
		},
		{"{clusters: {}}", "{{name}}", "{{.name}}", "dev prod in-cluster"},
		{
			"{clusters: {selector: {matchLabels: {tier: high}}, values: {id: 'x-{{<dot>name}}'}}}",
			"{{values.id}}-{{metadata.labels.tier}}", "{{.values.id}}-{{.metadata.labels.tier}}", "x-prod-high",
		},
		{
			"{matrix: {generators: [" + teams + ", {git: {" + ownURL + ", files: [{path: 'teams/{{<dot>team}}/*.json'}]}}]}}",
			"{{team}}-{{site.zone}}", "{{.team}}-{{.site.zone}}", "red-north blue-east blue-west",
		},
		{
			"{merge: {mergeKeys: [team], generators: [" + teams + ", {list: {elements: [{team: blue, size: l}, {team: green}]}}]}}",
			"{{team}}-{{size}}", "{{.team}}-{{.size}}", "red-s blue-l",
		},
		{
			"{selector: {matchExpressions: [{key: size, operator: NotIn, values: [s]}]}, " + teams[1:],
			"{{team}}", "{{.team}}", "blue",
		},
		{"{list: {elements: [{a: b}], template: {metadata: {name: own}, spec: {source: {path: ''}}}}}", "x", "x", "own"},
	} {
		for fields, name := range map[string]string{
			"generators: [" + strings.ReplaceAll(c.generator, "<dot>", "") + "]":                    c.older,
			"goTemplate: true, generators: [" + strings.ReplaceAll(c.generator, "<dot>", ".") + "]": c.inGo,
		} {
			files{"argo/set.yaml": applicationSet(name, "apps/blog", fields)}.write(t)
			s := loaded(t, "argo", asItIs)
			assert.ElementsMatch(t, strings.Fields(c.want), applicationsIn(s), fields)
			assert.Empty(t, s.Plan.Reading.Unread, fields)
		}
	}
}

func TestATemplatePatchIsLaidOverEachApplication(t *testing.T) {
	const patch = `templatePatch: '{{ if eq .team "red" }}spec: {source: {path: apps/old}}{{ end }}'`
	repository(t, setFiles, files{
		"argo/set.yaml": applicationSet("{{.team}}", "apps/blog", "goTemplate: true, generators: ["+teams+"], "+patch),
	})
	stage := loaded(t, "argo", asItIs).Plan.Stages[0]
	assert.Equal(t, []string{"ConfigMap old"}, objects(release(t, stage, "red")))
	assert.Equal(t, []string{"ConfigMap blog"}, objects(release(t, stage, "blue")))
}

func TestAFolderThatGoesTakesItsObjectsUnlessTheSetKeepsThem(t *testing.T) {
	for policy, deletes := range map[string]bool{
		"{}": true, "{preserveResourcesOnDeletion: true}": false, "{applicationsSync: create-update}": false,
	} {
		fields := "syncPolicy: " + policy + ", generators: [" + appFolders + "]"
		repository(t, setFiles, files{"argo/set.yaml": applicationSet("{{path.basenameNormalized}}", "{{path}}", fields)})
		files{"apps/blog/all.yaml": ""}.write(t)
		assert.Equal(t, deletes, len(loaded(t, "argo", sinceHead).Plan.Stages[1].Removed) == 1, policy)
	}
}

func TestASetThatCannotBeExpandedLetsNoChangePass(t *testing.T) {
	for want, c := range map[string][2]string{
		"a generator other than":        {"x", "generators: [{pullRequest: {}}]"},
		"clusters whose Secrets":        {"{{name}}", "generators: [{clusters: {selector: {matchLabels: {a: b}}}}]"},
		"is left with {{typo}}":         {"{{typo}}", "generators: [" + teams + "]"},
		"is left with <no value>":       {"{{.typo}}", "goTemplate: true, generators: [" + teams + "]"},
		"two Applications named x":      {"x", "generators: [" + teams + "]"},
		"a matrix takes two generators": {"x", "generators: [{matrix: {generators: [" + teams + "]}}]"},
		`function "env" not defined`:    {`{{env "HOME"}}`, "goTemplate: true, generators: [" + teams + "]"},
		"past the limit":                {"{{until 999999999}}", "goTemplate: true, generators: [" + teams + "]"},
		"goTemplateOptions cannot hold": {"x", "goTemplate: true, goTemplateOptions: [a], generators: [" + teams + "]"},
	} {
		repository(t, setFiles, files{"argo/set.yaml": applicationSet(c[0], "apps/blog", c[1])})
		replace(t, "teams/red/config.json", "north", "south")
		_, err := load(t, "argo", sinceHead)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "--skip set")
	}
}

func TestSetsThatLackTheirClustersShareOneMessageWhoseAdviceWorks(t *testing.T) {
	set := applicationSet("{{name}}", "apps/blog", "generators: [{clusters: {selector: {matchLabels: {tier: low}}}}]")
	second := strings.NewReplacer("name: set", "name: more", "{{name}}", "{{name}}-more").Replace(set)
	repository(t, setFiles, files{"argo/sets.yaml": documents(set, second), "test/dev.yaml": clusterSecret("dev", "tier: low")})
	replace(t, "apps/blog/all.yaml", "one", "two")
	_, err := load(t, "argo", sinceHead)
	require.ErrorContains(t, err, "--skip set --skip more,")
	assert.Equal(t, 1, strings.Count(err.Error(), "under overlay"))

	file := scenarioFile(t, "fleet: {gitops: argo, at: HEAD, overlay: [test/dev.yaml]}", "{upgrade: {fleet: {at: null}}}")
	assert.Equal(t, []string{"dev", "dev-more"}, names(loaded(t, file, suite.LoadOptions{}).Plan.Stages[1]))
}

func TestAChartWhoseSetDeploysTheChartItselfIsInstalledOnce(t *testing.T) {
	set := applicationSet(`{{ "{{path.basenameNormalized}}" }}`, `{{ "{{path}}" }}`, "generators: ["+appFolders+"]")
	own := chart("apps/argo")
	maps.Copy(own, files{"apps/argo/templates/set.yaml": set})
	repository(t, setFiles, own)
	replace(t, "apps/argo/values.yaml", "1", "2")
	replace(t, "apps/blog/all.yaml", "one", "two")
	s := loaded(t, "apps/argo", sinceHead)
	assert.Equal(t, []string{"argo", "blog"}, names(s.Plan.Stages[1]))
	assert.Equal(t, "argo", s.Plan.Stages[1].Releases[0].Namespace)
}
