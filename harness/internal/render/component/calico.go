package component

import (
	"cmp"
	"context"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type calicoOptions struct {
	scenario.With
	Method     string        `yaml:"method" enum:"operator,helm,manifest" doc:"The operator from its manifests (the default), the operator by Helm, or plain calico.yaml."`
	APIServer  *bool         `yaml:"apiServer" doc:"Default: on with the operator, off with calico.yaml."`
	NativeCRDs *bool         `yaml:"nativeCRDs" doc:"Use the projectcalico.org/v3 CRDs with the operator. Default: on if the first version is 3.33 or later."`
	CRDChart   scenario.Text `yaml:"crdChart" doc:"In place of the published chart of CRDs, which method helm needs from 3.32."`
}

// isNative goes by the first version, since an upgrade keeps the CRDs that a cluster has.
func (with calicoOptions) isNative(r Request) bool {
	return *cmp.Or(with.NativeCRDs, new(atLeast(r.first(), 3, 33)))
}

// The subnet is the one that Calico's custom-resources.yaml names.
func init() {
	register("calico", scenario.Values{"disableDefaultCNI": true, "podSubnet": "192.168.0.0/16"}, calico)
}

const calicoCharts = "https://docs.tigera.io/calico/charts"

func calicoFile(version *semver.Version, name string) string {
	return "https://raw.githubusercontent.com/projectcalico/calico/v" + version.String() + "/manifests/" + name
}

func calico(ctx context.Context, r Request, with calicoOptions) Result {
	if with.Method == "manifest" {
		return only(plainCalico(ctx, r, with))
	}
	var release *source.Release
	if with.Method == "helm" {
		release = calicoChart(ctx, r, with)
	} else {
		crds := "operator-crds.yaml"
		if with.isNative(r) {
			crds = "v3_projectcalico_org.yaml"
		} else if atLeast(r.Version, 3, 32) {
			crds = "v1_crd_projectcalico_org.yaml"
		}
		// An upgrade moves the operator, and leaves the custom resources as they were first written.
		release = r.manifests(ctx, with.With, r.refs(
			calicoFile(r.Version, crds), calicoFile(r.Version, "tigera-operator.yaml"), calicoFile(r.first(), "custom-resources.yaml")))
		if !*cmp.Or(with.APIServer, new(true)) {
			release.Objects = slices.DeleteFunc(release.Objects, func(o object.Object) bool { return o.GetKind() == "APIServer" })
		}
	}
	release.Operates = []string{"calico-system", "calico-apiserver"}
	if with.Ready == nil {
		release.Ready = calicoReady(r.Version, release.Objects)
	}
	return only(release)
}

func plainCalico(ctx context.Context, r Request, with calicoOptions) *source.Release {
	files := r.refs(calicoFile(r.Version, "calico.yaml"))
	if *cmp.Or(with.APIServer, new(false)) {
		files = append(files, r.refs(calicoFile(r.Version, "apiserver.yaml"))...)
		with.ServingCerts = append(slices.Clone(with.ServingCerts), scenario.ServingCert{
			Pos: r.At, Service: "calico-apiserver/calico-api", Secret: "calico-apiserver-certs", Cert: "apiserver.crt", Key: "apiserver.key",
		})
	}
	return r.manifests(ctx, with.With, files)
}

func calicoChart(ctx context.Context, r Request, with calicoOptions) *source.Release {
	chart := scenario.Helm{
		Repo: calicoCharts, Chart: scenario.Text{Value: "tigera-operator"}, Version: "v" + r.Version.String(), Namespace: "tigera-operator",
	}
	release := r.chart(ctx, with.With, chart, scenario.Values{"apiServer": map[string]any{"enabled": *cmp.Or(with.APIServer, new(true))}})
	var crds []object.Object
	if atLeast(r.Version, 3, 32) {
		chart.Chart.Value = "crd.projectcalico.org.v1"
		if with.isNative(r) {
			chart.Chart.Value = "projectcalico.org.v3"
		}
		crds = r.chart(ctx, scenario.With{Chart: with.CRDChart}, chart, nil).All()
	} else if r.Upgrade && with.Chart.Value == "" {
		crds = r.Manifests(ctx, r.refs(calicoFile(r.Version, "operator-crds.yaml")), source.Inputs{})
	}
	if release.Chart != nil {
		release.Chart.CRDs = object.Overlay(release.Chart.CRDs, crds)
	}
	return release
}

// calicoReady asks for the Installation's version too, because a TigeraStatus may still speak of the version before.
func calicoReady(version *semver.Version, objects []object.Object) []scenario.Wait {
	status := func(name, condition string) scenario.Wait {
		return scenario.Wait{Target: scenario.Target{Kind: "TigeraStatus.operator.tigera.io", Name: name}, Condition: condition}
	}
	statuses := map[string]string{"Installation": "calico", "APIServer": "apiserver", "Goldmane": "goldmane", "Whisker": "whisker"}
	var required []string
	for _, o := range objects {
		if name := statuses[o.GetKind()]; name != "" {
			required = append(required, name)
		}
	}
	others := "" // all that there are
	judged := []string{others}
	if atLeast(version, 3, 32) && !slices.Contains(required, "apiserver") {
		// This leaves out tiers, which stays Degraded while it waits for an API server that was not asked for.
		others = "ippools"
		judged = append(slices.Clone(required), others)
	}
	var ready []scenario.Wait
	for _, name := range judged {
		ready = append(ready, status(name, "Degraded=False"), status(name, "Progressing=False"))
	}
	for _, name := range required {
		ready = append(ready, status(name, "Available"))
	}
	return append(ready, status(others, "Available"), scenario.Wait{
		Target:   scenario.Target{Kind: "Installation.operator.tigera.io", Name: "default"},
		JSONPath: "{.status.calicoVersion}", Value: "v" + version.String(),
	})
}
