package install

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// helm installs or upgrades a release, and gives the objects that Helm sent.
func (in *Installer) helm(ctx context.Context, rel *source.Release, upgrade bool) ([]object.Object, error) {
	// Helm itself would leave crds/ at the first version that it installed.
	if err := in.apply(ctx, rel.Chart.CRDs, rel.Namespace, componentManager); err != nil {
		return nil, err
	}
	if err := in.awaitCRDs(ctx, rel.Chart.CRDs); err != nil {
		return nil, err
	}
	config, edits, err := in.helmConfig(rel)
	if err != nil {
		return nil, err
	}
	chart, values, err := rel.Chart.Load()
	if err != nil {
		return nil, err
	}
	var sent *release.Release
	if upgrade {
		a := action.NewUpgrade(config)
		a.Namespace, a.PostRenderer, a.Timeout, a.Wait = rel.Namespace, edits, helmTimeout(ctx), rel.Chart.Wait
		a.ResetValues = true                                                    // or an upgrade with no values would get the old ones
		a.TakeOwnership, a.SkipSchemaValidation = rel.Chart.TakeOwnership, true // the plan has validated the values
		sent, err = a.RunWithContext(ctx, rel.Chart.Release, chart, values)
	} else {
		a := action.NewInstall(config)
		a.Namespace, a.PostRenderer, a.Timeout, a.Wait = rel.Namespace, edits, helmTimeout(ctx), rel.Chart.Wait
		a.ReleaseName, a.SkipCRDs = rel.Chart.Release, true
		a.TakeOwnership, a.SkipSchemaValidation = rel.Chart.TakeOwnership, true // the plan has validated the values
		sent, err = a.RunWithContext(ctx, chart, values)
	}
	if err != nil {
		return nil, fmt.Errorf("chart %s %s\n%w", chart.Name(), rel.Chart.Version, err)
	}
	in.keepRevision(rel, sent.Version)
	in.mapper.Reset()
	return source.ParseAsHelm(rel.Name, []byte(sent.Manifest))
}

func (in *Installer) helmUninstall(ctx context.Context, rel *source.Release) error {
	config, _, err := in.helmConfig(rel)
	if err != nil {
		return err
	}
	a := action.NewUninstall(config)
	a.Timeout, a.Wait, a.DeletionPropagation = helmTimeout(ctx), true, "foreground"
	return untilDone(ctx, "uninstalling release "+rel.Chart.Release, func() error {
		_, err := a.Run(rel.Chart.Release)
		return err
	})
}

// untilDone is for those of Helm's actions that take no context.
func untilDone(ctx context.Context, doing string, run func() error) error {
	done := make(chan error, 1)
	go func() { done <- run() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("%w while %s", context.Cause(ctx), doing)
	}
}

// helmTimeout ends a little before the step does, so that the error is Helm's, which names the hook.
func helmTimeout(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline) * 9 / 10
}

// helmConfig is new for each action, because it caches the cluster's capabilities.
func (in *Installer) helmConfig(rel *source.Release) (*action.Configuration, editor, error) {
	in.mapper.Reset()
	edits := editor{rel.Edits.Whole, in.Loaded}
	getter := clientGetter{in, rel.Namespace}
	config := &action.Configuration{}
	if err := config.Init(getter, rel.Namespace, "secret", func(string, ...any) {}); err != nil {
		return nil, edits, err
	}
	config.KubeClient = hookEditor{kube.New(getter), editor{rel.Edits.Each, in.Loaded}}
	return config, edits, nil
}

// editor is a Helm post-renderer.
type editor struct {
	edit   func([]object.Object) ([]object.Object, error)
	loaded []string
}

func (e editor) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	objects, err := source.ParseAsHelm("the rendered chart", rendered.Bytes())
	if err == nil {
		objects, err = e.edit(objects)
	}
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		source.PreferLoaded(o, e.loaded)
	}
	return object.Marshal(objects)
}

// hookEditor edits hooks on their way to the cluster, since Helm shows them to no post-renderer.
type hookEditor struct {
	*kube.Client
	editor editor
}

func (h hookEditor) Build(reader io.Reader, validate bool) (kube.ResourceList, error) {
	text := &bytes.Buffer{}
	if _, err := text.ReadFrom(reader); err != nil {
		return nil, err
	}
	objects, err := source.ParseAsHelm("the rendered chart", text.Bytes())
	if slices.ContainsFunc(objects, func(o object.Object) bool { return o.GetAnnotations()[release.HookAnnotation] != "" }) {
		text, err = h.editor.Run(text)
	}
	if err != nil {
		return nil, err
	}
	return h.Client.Build(text, validate)
}

// Create, Delete and WatchUntilReady accept a hook that a patch has removed, which Helm's own would refuse.
func (h hookEditor) Create(resources kube.ResourceList) (*kube.Result, error) {
	if len(resources) == 0 {
		return &kube.Result{}, nil
	}
	return h.Client.Create(resources)
}

func (h hookEditor) Delete(resources kube.ResourceList) (*kube.Result, []error) {
	if len(resources) == 0 {
		return &kube.Result{}, nil
	}
	return h.Client.Delete(resources)
}

func (h hookEditor) WatchUntilReady(resources kube.ResourceList, timeout time.Duration) error {
	if len(resources) == 0 {
		return nil
	}
	return h.Client.WatchUntilReady(resources, timeout)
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
