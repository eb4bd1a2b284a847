package install

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// revisions holds Helm's number for each version of one component, by the release's Order.
type revisions map[int]int

// helm installs, upgrades or rolls back a release, and gives the objects that Helm sent.
func (in *Installer) helm(ctx context.Context, rel *source.Release, options helm.Options, upgrade bool) ([]object.Object, error) {
	a := in.helmAction(helm.Install, rel)
	a.Options, a.Revision = options, in.revisions[rel.Name][rel.Order]
	a.Files, a.Values = rel.Chart.Inputs()
	doing := fmt.Sprintf("chart %s %s", rel.Chart.Name, rel.Chart.Version)
	switch {
	case rel.Rollback && a.Revision > 0:
		a.Verb, doing = helm.Rollback, "rollback to chart version "+rel.Chart.Version
	case upgrade:
		a.Verb = helm.Upgrade
	}
	if a.Verb != helm.Rollback {
		// Helm itself would leave crds/ at the first version that it installed.
		if err := in.apply(ctx, rel.Chart.CRDs, rel.Namespace, helm.FieldManager); err != nil {
			return nil, err
		}
		if err := in.awaitCRDs(ctx, rel.Chart.CRDs); err != nil {
			return nil, err
		}
	}
	in.mapper.Reset()
	stored, err := rel.Chart.Helm.Run(ctx, a)
	if err != nil {
		return nil, fmt.Errorf("%s, with %s\n%w%s", doing, rel.Chart.Helm, err, hint(a, err))
	}
	if in.revisions[rel.Name] == nil {
		in.revisions[rel.Name] = revisions{}
	}
	in.revisions[rel.Name][rel.Order] = stored.Revision
	in.mapper.Reset()
	return source.ParseAsHelm(rel.Name, []byte(stored.Manifest))
}

// serverSideRefusal matches what only a server-side apply is refused for.
var serverSideRefusal = regexp.MustCompile(`failed to create typed patch object|conflict occurred while applying|` +
	`rollingUpdate: Forbidden|[Ss]trict decoding error|Duplicate value|may not specify more than 1`)

func hint(a helm.Action, err error) string {
	refusesInstall := a.Verb == helm.Install && strings.Contains(err.Error(), "server-side apply failed")
	if !a.ServerSide || !refusesInstall && !serverSideRefusal.MatchString(err.Error()) {
		return ""
	}
	return "\nHelm 4 applies server-side. If Helm 3 or a Flux before 2.8 installed your release, use --helm 3"
}

func (in *Installer) helmUninstall(ctx context.Context, rel *source.Release) error {
	in.mapper.Reset()
	_, err := rel.Chart.Helm.Run(ctx, in.helmAction(helm.Uninstall, rel))
	return err
}

func (in *Installer) helmAction(verb helm.Verb, rel *source.Release) helm.Action {
	editHook := func(text []byte) ([]byte, error) {
		objects, err := source.ParseAsHelm("the rendered chart", text)
		if !slices.ContainsFunc(objects, source.IsHelmHook) {
			return text, err
		}
		return in.edit(text, rel.Edits.Each)
	}
	editRelease := func(text []byte) ([]byte, error) { return in.edit(text, rel.Edits.Whole) }
	return helm.Action{
		Verb: verb, Cluster: clientGetter{in, rel.Namespace}, Release: rel.Chart.Release, Namespace: rel.Namespace,
		Editor: helm.Editor{Release: editRelease, Hook: editHook},
	}
}

func (in *Installer) edit(text []byte, edit func([]object.Object) ([]object.Object, error)) ([]byte, error) {
	objects, err := source.ParseAsHelm("the rendered chart", text)
	if err == nil {
		objects, err = edit(objects)
	}
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		source.PreferLoaded(o, in.Loaded)
	}
	edited, err := object.Marshal(objects)
	if err != nil {
		return nil, err
	}
	return edited.Bytes(), nil
}

// clientGetter gives Helm our cluster, and keeps it from the user's kubeconfig and discovery cache.
type clientGetter struct {
	in        *Installer
	namespace string
}

func (g clientGetter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.in.config), nil }

func (g clientGetter) ToRESTMapper() (meta.RESTMapper, error) { return g.in.mapper, nil }

func (g clientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.in.discovery, nil
}

func (g clientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: g.namespace}})
}
