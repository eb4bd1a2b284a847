package gitops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

const appValues = `values:
    controllers: {main: {containers: {app: {image: {repository: app, tag: "1"}, envFrom: [{secretRef: {name: NAME}}]}}}}
    service: {app: {controller: main, ports: {http: {port: 80}}}}
    route: {app: {hostnames: [NAME.example.test], parentRefs: [{name: internal, namespace: network}]}}`

// BenchmarkDiffOfOneBump should cost under 2 s with a warm cache. Its tree has the size and the shape of a large home
// cluster's: 80 apps of a real chart in 10 namespaces, in over 400 files, with patches, components and variables.
func BenchmarkDiffOfOneBump(b *testing.B) {
	archive, err := os.ReadFile(outside.Path(b, "upstream/derived/charts/app-template-4.1.1.tgz"))
	require.NoError(b, err)
	options := suite.LoadOptions{Base: "HEAD", Mirror: b.TempDir()}
	files{filepath.Join(options.Mirror, "charts.example.test/app-template-4.1.1.tgz"): string(archive)}.write(b)
	const defaults = `patches: [{target: {kind: HelmRelease}, patch: '[{"op": "add", "path": "/spec/maxHistory", "value": 2}]'}]`
	tree := files{
		"cluster/all.yaml":          kustomization("apps", "apps", "prune: true"),
		"backup/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [claim.yaml]}",
		"backup/claim.yaml":         withoutNamespace("PersistentVolumeClaim", `"${APP}"`, "spec: {storageClassName: fast}"),
	}
	for i := range 80 {
		name, namespace := fmt.Sprint("app-", i), fmt.Sprint("team-", i%10)
		dir := "apps/" + namespace + "/"
		if i < 10 {
			tree[dir+"kustomization.yaml"] = "resources:\n- namespace.yaml\n"
			tree[dir+"namespace.yaml"] = withoutNamespace("Namespace", namespace, "")
		}
		tree[dir+"kustomization.yaml"] += "- " + name + "/sync.yaml\n"
		dir += name
		tree[dir+"/sync.yaml"] = kustomization(name, dir+"/app", "prune: true, targetNamespace: "+namespace+", "+
			"components: [../../../../backup], postBuild: {substitute: {APP: "+name+"}}, "+defaults)
		tree[dir+"/app/kustomization.yaml"] = "resources: [source.yaml, release.yaml, secret.yaml]"
		tree[dir+"/app/source.yaml"] = manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", namespace, name,
			"spec: {url: 'oci://charts.example.test/app-template', ref: {tag: 4.1.1}}")
		tree[dir+"/app/release.yaml"] = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", namespace, name,
			strings.ReplaceAll("spec:\n  chartRef: {kind: OCIRepository, name: NAME}\n  "+appValues, "NAME", name))
		tree[dir+"/app/secret.yaml"] = manifest("external-secrets.io/v1", "ExternalSecret", namespace, name,
			"spec: {data: [{secretKey: token, remoteRef: {key: "+name+"}}]}")
	}
	repository(b, tree)
	replace(b, "apps/team-7/app-7/app/release.yaml", `tag: "1"`, `tag: "2"`)
	compare := func() {
		report := diff.New()
		report.Add(loaded(b, "cluster", options).Plan, nil, nil)
		require.Equal(b, []diff.Move{{Component: "app-7", From: "app:1", To: "app:2"}}, report.Steps[0].Images)
	}
	compare() // to warm the cache
	start := processorTime(b) + timeOfRunningChildren(b)
	for b.Loop() {
		compare()
	}
	b.ReportMetric((processorTime(b)+timeOfRunningChildren(b)-start).Seconds()/float64(b.N), "cpu-s/op")
}

// timeOfRunningChildren is the processor time of the process that renders charts, which outlives each of them.
func timeOfRunningChildren(b *testing.B) (total time.Duration) {
	const parent, user, system, tick = 1, 11, 12, 10 * time.Millisecond
	all, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	if all == nil {
		b.Skip("this needs Linux's /proc")
	}
	for _, file := range all {
		text, _ := os.ReadFile(file) // a process may have ended
		fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
		if len(fields) <= system || fields[parent] != strconv.Itoa(os.Getpid()) {
			continue
		}
		for _, field := range []string{fields[user], fields[system]} {
			ticks, err := strconv.Atoi(field)
			require.NoError(b, err)
			total += time.Duration(ticks) * tick
		}
	}
	return total
}
