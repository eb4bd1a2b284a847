// Package capture writes a scenario from what a live cluster runs. It only reads the cluster.
package capture

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	anyrelease "helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/pager"
)

// Cluster is what was read.
type Cluster struct {
	Version string
	// Releases are the deployed revisions, the first to have been installed first.
	Releases []*release.Release
	// Notes say what could not be read, and what is no part of a release.
	Notes []string
}

// Read reads a cluster's version and its Helm releases.
func Read(ctx context.Context, client kubernetes.Interface) (*Cluster, error) {
	version, err := client.Discovery().ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("reading the cluster's version: %w", err)
	}
	c := &Cluster{Version: version.GitVersion}
	revisions, err := c.readRevisions(ctx, client.CoreV1())
	if err != nil {
		return nil, err
	}
	c.keepDeployed(revisions)
	c.noteOtherWorkloads(ctx, client)
	return c, nil
}

func each[List runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error), selector string, do func(runtime.Object),
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageSize = 50 // a stored release may be 1 MB
	return pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(o runtime.Object) error {
		do(o)
		return nil
	})
}

// readRevisions reads both of the places where Helm can keep a release in a cluster.
func (c *Cluster) readRevisions(ctx context.Context, core typedcorev1.CoreV1Interface) (revisions []*release.Release, err error) {
	const current = "owner=helm,status notin (superseded,uninstalled)"
	decode := func(where metav1.ObjectMeta, data []byte) {
		stored, err := driver.NewSecrets(oneSecret{data: data}).List(isWhole)
		if err != nil || len(stored) == 0 {
			c.note("%s/%s is left out: it does not hold a release that Helm can read", where.Namespace, where.Name)
			return
		}
		revisions = append(revisions, stored[0].(*release.Release))
	}
	err = each(ctx, core.Secrets("").List, current, func(o runtime.Object) {
		if secret, ok := o.(*corev1.Secret); ok {
			decode(secret.ObjectMeta, secret.Data["release"])
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing the Secrets in which Helm keeps its releases: %w", err)
	}
	err = each(ctx, core.ConfigMaps("").List, current, func(o runtime.Object) {
		if configMap, ok := o.(*corev1.ConfigMap); ok {
			decode(configMap.ObjectMeta, []byte(configMap.Data["release"]))
		}
	})
	if err != nil {
		c.note("releases that Helm keeps in ConfigMaps are left out: %v", err)
	}
	return revisions, nil
}

func isWhole(stored anyrelease.Releaser) bool {
	r, ok := stored.(*release.Release)
	return ok && r.Info != nil && r.Chart != nil && r.Chart.Metadata != nil
}

// oneSecret lets Helm decode the releases one by one, since it passes over what it cannot decode in silence.
type oneSecret struct {
	typedcorev1.SecretInterface
	data []byte
}

func (s oneSecret) List(context.Context, metav1.ListOptions) (*corev1.SecretList, error) {
	return &corev1.SecretList{Items: []corev1.Secret{{Data: map[string][]byte{"release": s.data}}}}, nil
}

func (c *Cluster) keepDeployed(revisions []*release.Release) {
	slices.SortFunc(revisions, func(a, b *release.Release) int { return cmp.Compare(a.Version, b.Version) })
	latest, deployed := map[string]*release.Release{}, map[string]*release.Release{}
	for _, r := range revisions {
		latest[fullName(r)] = r
		if r.Info.Status == common.StatusDeployed {
			deployed[fullName(r)] = r
		}
	}
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		last, used := latest[name], deployed[name]
		if used == nil {
			c.note("release %s is left out: it is %s, and has no deployed revision", name, last.Info.Status)
			continue
		}
		if used != last {
			c.note("release %s is written as of revision %d, since revision %d is %s", name, used.Version, last.Version, last.Info.Status)
		}
		c.Releases = append(c.Releases, used)
	}
	slices.SortStableFunc(c.Releases, func(a, b *release.Release) int {
		return a.Info.FirstDeployed.Compare(b.Info.FirstDeployed)
	})
}

func fullName(r *release.Release) string { return r.Namespace + "/" + r.Name }

// kindsOwn are the workloads that the scenario's cluster has anyway.
var kindsOwn = []string{
	"kube-system/coredns", "kube-system/kube-proxy", "kube-system/kindnet", "local-path-storage/local-path-provisioner",
}

func (c *Cluster) noteOtherWorkloads(ctx context.Context, client kubernetes.Interface) {
	var others []string
	add := func(o runtime.Object) {
		workload, err := meta.Accessor(o)
		if err != nil {
			return
		}
		name := workload.GetNamespace() + "/" + workload.GetName()
		isHelms := workload.GetAnnotations()["meta.helm.sh/release-name"] != ""
		if !isHelms && len(workload.GetOwnerReferences()) == 0 && !slices.Contains(kindsOwn, name) {
			others = append(others, name)
		}
	}
	apps := client.AppsV1()
	err := cmp.Or(
		each(ctx, apps.Deployments("").List, "", add),
		each(ctx, apps.StatefulSets("").List, "", add),
		each(ctx, apps.DaemonSets("").List, "", add),
	)
	if err != nil {
		c.note("workloads that Helm did not install are left out, and could not all be listed: %v", err)
	}
	if len(others) > 0 {
		c.note("Helm did not install these workloads, so they are left out; add their manifests as components: %s", few(others))
	}
}

func (c *Cluster) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}
