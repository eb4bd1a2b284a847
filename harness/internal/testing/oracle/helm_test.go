package oracle

import (
	"slices"
	"strings"
)

var tools = []tool{
	{"flux", scenarioOf("gitops: cluster, fit: false", ""), fluxChanges()},
	helmTool("helm3", "3", "3"),
	helmTool("helm4", "4", "4"),
	helmTool("helm3-then-4", "3", "4"),
	// Argo CD runs kubectl apply. What it does besides that was read from its source.
	kubectlTool("client-side", ""),
	kubectlTool("server-side", "ServerSideApply=true"),
}

func helmTool(name, installs, upgrades string) tool {
	const chart, subchart = "chart/templates/a.yaml", "chart/charts/sub/"
	hook := func(data string) string {
		return configMap("hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}", data)
	}
	plain := chartOf(configMap("app", "a: b"))
	withValues := plain.with("chart/values.yaml", "{unset: null}")
	withSubchart := plain.with(subchart+"Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}", subchart+"values.yaml", "{a: 1}",
		subchart+"templates/a.yaml", configMap("sub", `has: "{{ hasKey .Values "a" }}"`))
	changes := slices.Concat(methodChanges(chartOf), []change{
		{name: "a function of Helm 4", old: plain, new: chartOf(configMap("app", `a: "{{ mustToYaml 1 }}"`))},
		{name: "a null default", old: withValues, new: withValues.with(chart, configMap("app", `has: "{{ hasKey .Values "unset" }}"`))},
		{name: "a null for a subchart", old: withSubchart, new: withSubchart.with("chart/values.yaml", "{sub: {a: null}}", chart, configMap("app", "a: c"))},
		{name: "the version of Helm", old: plain, new: chartOf(configMap("app", `a: "{{ .Capabilities.HelmVersion.Version | trunc 2 }}"`))},
		{name: "chart format v3", old: plain, new: chartOf(configMap("app", "a: c")).with(chartFile, "{apiVersion: v3, name: app, version: 2.0.0}")},
		{name: "a hook", old: chartOf(hook("a: b")), new: chartOf(hook("a: c"))},
		{name: "a kept claim", old: chartOf(claim("kept, annotations: {helm.sh/resource-policy: keep}") + claim("other")), new: plain},
	})
	options := func(major string) string { return "helm: {chart: chart, namespace: NS, major: " + major + "}" }
	return tool{name, scenarioOf(options(installs), options(upgrades)), changes}
}

func kubectlTool(name, syncOption string) tool {
	place := func(objects string) files {
		return files{"app/a.yaml": objects, "cluster/app.yaml": manifest("argoproj.io/v1alpha1", "Application", "app, namespace: argocd", `spec:
  destination: {name: in-cluster, namespace: NS}
  source: {repoURL: "https://git.example.test/fleet", path: app}
  syncPolicy: {syncOptions: [`+syncOption+`]}`)}
	}
	large := change{name: "a large CRD", old: place(crd("small")), new: place(crd(strings.Repeat("a", 300_000)))}
	return tool{name, scenarioOf("gitops: cluster, fit: false", ""), append(methodChanges(place), large)}
}
