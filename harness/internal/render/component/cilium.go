package component

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type ciliumOptions struct {
	scenario.With
	Preflight bool `yaml:"preflight" doc:"Run the chart's preflight check before each upgrade."`
}

func init() { register("cilium", scenario.Values{"disableDefaultCNI": true}, cilium) }

// cilium goes one minor at a time, through the newest patch release of each that lies between.
func cilium(ctx context.Context, r Request, with ciliumOptions) Result {
	from, to := r.installed(), r.Version
	switch jump := int(to.Minor()) - int(from.Minor()); {
	case from.Major() != to.Major() || jump < -1:
		r.problem("Cilium cannot go from %s to %s; it rolls back by one minor version at most", from, to)
	case jump > 1 && with.Chart.Value != "":
		r.problem("Cilium goes one minor version at a time; with a chart of your own, write a step for each")
	}
	var versions []string
	for minor := from.Minor() + 1; minor < to.Minor() && with.Chart.Value == ""; minor++ {
		versions = append(versions, fmt.Sprintf("~%d.%d.0", to.Major(), minor))
	}
	var result Result
	for _, version := range append(versions, to.String()) {
		chart := scenario.Helm{Repo: "https://helm.cilium.io", Chart: scenario.Text{Value: "cilium"}, Version: version, Namespace: "kube-system"}
		if with.Preflight && r.Upgrade {
			result.Releases = append(result.Releases, ciliumPreflight(ctx, r, with.With, chart))
		}
		release := r.chart(ctx, with.With, chart, ciliumValues(r))
		release.Allow = ciliumProbe(release)
		result.Releases = append(result.Releases, release)
	}
	return result
}

// ciliumValues are those of Cilium's guide to kind. Images go by tag, so that one built locally can win.
func ciliumValues(r Request) scenario.Values {
	values := scenario.Values{}
	set := func(value any, path ...string) { _ = unstructured.SetNestedField(values, value, path...) } // no path runs through a scalar
	set("kubernetes", "ipam", "mode")
	set("IfNotPresent", "image", "pullPolicy")
	for _, owner := range [][]string{nil, {"operator"}, {"envoy"}, {"preflight"}, {"preflight", "envoy"}, {"hubble", "relay"}} {
		set(false, append(owner, "image", "useDigest")...)
	}
	if r.Nodes == 1 {
		set(int64(1), "operator", "replicas") // its two may not share a node
	}
	if first := r.first(); first.Minor() != r.Version.Minor() {
		set(fmt.Sprintf("%d.%d", first.Major(), first.Minor()), "upgradeCompatibility")
	}
	return values
}

// preflightValues are those that the check's own pods need. Others, such as hubble.relay.enabled, would make the chart
// render a second copy of objects that the installed release owns.
var preflightValues = []string{
	"preflight", "imagePullSecrets", "serviceAccounts", "rbac", "commonLabels", "namespaceOverride", "daemon", "etcd",
	"envoy", "l7Proxy", "upgradeCompatibility", // these decide whether it pulls Envoy's image too
	"k8sServiceHost", "k8sServicePort", "k8sServiceHostRef", "k8sServiceLookupConfigMapName", "k8sServiceLookupNamespace",
}

func ciliumPreflight(ctx context.Context, r Request, with scenario.With, chart scenario.Helm) *source.Release {
	// The patches and roles are for objects that this release lacks.
	with.Settings = scenario.Settings{Namespace: with.Namespace, Images: with.Images}
	values := r.Values(ctx, &scenario.Helm{Values: with.Values, ValuesFiles: with.ValuesFiles})
	maps.DeleteFunc(values, func(key string, _ any) bool { return !slices.Contains(preflightValues, key) })
	with.ValuesFiles = nil
	with.Values = source.MergeValues(values, scenario.Values{
		"agent": false, "preflight": map[string]any{"enabled": true}, "operator": map[string]any{"enabled": false},
	})
	r.Name, r.Upgrade = "cilium-preflight", false
	release := r.chart(ctx, with, chart, ciliumValues(r))
	release.Transient = true
	return release
}

// ciliumProbe allows a call that is harmless unless L2 announcements, which need it, are on.
func ciliumProbe(release *source.Release) []finding.Matcher {
	if slices.ContainsFunc(release.Objects, func(o object.Object) bool {
		on, _, _ := unstructured.NestedString(o.Object, "data", "enable-l2-announcements")
		return on == "true"
	}) {
		return nil
	}
	return []finding.Matcher{ciliumLeases(release.Namespace)}
}

func ciliumLeases(namespace string) finding.Matcher {
	return finding.Matcher{
		Kind: "denial", Subject: new(rbac.ServiceAccount(namespace, "cilium")), Verb: new("list"), Resource: new("leases"), Namespace: &namespace,
		Reason: "at each start, Cilium's agent looks for leases left by L2 announcements, which are off",
	}
}
