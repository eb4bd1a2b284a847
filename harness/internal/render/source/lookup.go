package source

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
)

// Cluster is what a scenario has put in its cluster by some step. It answers a chart's lookup before the cluster exists.
type Cluster struct {
	// Installed is by component.
	Installed map[string]*Release
	// Applied holds the objects of the apply steps.
	Applied []object.Object
	// AfterRunStep is true once a run step may have created any object.
	AfterRunStep bool
	// OptIn is as in Kubernetes.
	OptIn bool
}

// Follow takes in a step, with the objects that it applies or deletes.
func (c *Cluster) Follow(step scenario.Step, objects []object.Object) {
	switch {
	case step.Run != nil:
		c.AfterRunStep = true
	case step.Apply != nil:
		c.Applied = object.Overlay(c.Applied, objects)
	case step.Delete != nil:
		c.Applied = slices.DeleteFunc(slices.Clone(c.Applied), func(applied object.Object) bool {
			return slices.ContainsFunc(objects, func(o object.Object) bool { return o.Key() == applied.Key() })
		})
	}
}

// template renders a chart with no cluster. A template that fails after a lookup that only the cluster can answer
// is left out, and noted in Chart.Unrendered.
func (rel *Release) template(ctx context.Context) error {
	prepared, err := rel.Chart.prepare()
	if err != nil {
		return err
	}
	if err := rel.Chart.readCRDs(prepared); err != nil {
		return err
	}
	if !rel.Chart.skipSchema {
		if err := rel.Chart.fetcher.checkValues(ctx, prepared); err != nil {
			return err
		}
	}
	for {
		asked := &lookups{release: rel}
		files, err := rel.render(ctx, prepared, asked.answer)
		rel.Chart.LooksUp, rel.Chart.lookedUp = rel.Chart.LooksUp || asked.count > 0, asked.fromOthers
		if err == nil {
			return rel.takeRendered(files)
		}
		if asked.lastGuess == 0 {
			return err
		}
		// The engine does not say which template looks something up, unless the lookup fails.
		_, atGuess := rel.render(ctx, prepared, (&lookups{release: rel, failAt: asked.lastGuess}).answer)
		file := failedTemplate(err)
		if file != failedTemplate(atGuess) || !prepared.Chart.LeaveOut(file) {
			return err
		}
		rel.Chart.Unrendered = append(rel.Chart.Unrendered,
			fmt.Errorf("%s looks up %s, and cannot be rendered without a cluster: %w", file, asked.guessed, err))
	}
}

var templateName = regexp.MustCompile(`[^\s(]+/templates/[^:]+`)

func failedTemplate(err error) string { return templateName.FindString(fmt.Sprint(err)) }

// On gives the release as it renders on a cluster, where its lookups get their real answers.
// If it cannot be rendered there, it is given as it was planned, and the install reports why.
func (rel *Release) On(ctx context.Context, cluster helm.Lookup) *Release {
	if rel.Chart == nil || !rel.Chart.LooksUp {
		return rel
	}
	live := *rel
	live.Chart = new(*rel.Chart)
	if err := live.renderOn(ctx, cluster); err != nil {
		return rel
	}
	return &live
}

func (rel *Release) renderOn(ctx context.Context, cluster helm.Lookup) error {
	prepared, err := rel.Chart.prepare()
	if err != nil {
		return err
	}
	files, err := rel.render(ctx, prepared, cluster)
	if err != nil {
		return err
	}
	if err := rel.takeRendered(files); err != nil {
		return err
	}
	edited, err := rel.Edits.Whole(slices.Concat(rel.Objects, rel.Chart.Hooks))
	rel.Objects, rel.Chart.Hooks = splitHooks(edited)
	return err
}

// lookups answers those of one rendering.
type lookups struct {
	release *Release
	count   int
	// failAt makes the lookup of that number an error.
	failAt int
	// lastGuess is the number of the last one that a real cluster might answer otherwise, and guessed is what it asked for.
	lastGuess int
	guessed   string
	// fromOthers holds the answers that were not the release's own objects.
	fromOthers []map[string]any
}

// answer is a helm.Lookup.
func (l *lookups) answer(_ context.Context, q helm.Query) (map[string]any, error) {
	chart := l.release.Chart
	if q.APIVersion == markerAPI && chart.markers != nil {
		chart.markers[q.Kind] = true
		return nil, nil
	}
	if chart.target.noLookups {
		return nil, nil
	}
	l.count++
	if l.count == l.failAt {
		return nil, errors.New("no answer")
	}
	found := l.find(schema.FromAPIVersionAndKind(q.APIVersion, q.Kind).GroupKind(), q.Namespace, q.Name)
	switch {
	case q.Name == "":
		return (&unstructured.UnstructuredList{Items: found}).UnstructuredContent(), nil
	case len(found) == 0:
		return nil, nil
	}
	return found[0].Object, nil
}

// find takes an empty namespace or name for any.
func (l *lookups) find(kind schema.GroupKind, namespace, name string) []unstructured.Unstructured {
	found := map[string]object.Object{}
	add := func(objects []object.Object, owner *Release) {
		for _, o := range objects {
			itsNamespace := cmp.Or(o.GetNamespace(), owner.Namespace, metav1.NamespaceDefault)
			if o.GroupVersionKind().GroupKind() != kind || name != "" && o.GetName() != name || namespace != "" && itsNamespace != namespace {
				continue
			}
			found[itsNamespace+"/"+o.GetName()] = asStored(o, itsNamespace, owner)
			if owner.Name != l.release.Name {
				l.fromOthers = append(l.fromOthers, o.Object)
			}
		}
	}
	cluster := l.release.Chart.target.Cluster
	add(standIns(l.release.Namespace), &Release{Name: l.release.Name})
	for _, component := range slices.Sorted(maps.Keys(cluster.Installed)) {
		add(cluster.Installed[component].All(), cluster.Installed[component])
	}
	add(cluster.Applied, &Release{})
	var objects []unstructured.Unstructured
	for _, key := range slices.Sorted(maps.Keys(found)) {
		objects = append(objects, *found[key].Unstructured)
	}
	if !l.isCertain(kind, namespace, objects) {
		l.lastGuess, l.guessed = l.count, strings.TrimSpace(kind.Kind+" "+path.Join(namespace, name))
	}
	return objects
}

// isCertain is true of a Secret whose data the scenario wrote, and of one that nothing has had the chance to make.
// Charts look up Secrets beside their required values, and a missing value should be refused before there is a cluster.
func (l *lookups) isCertain(kind schema.GroupKind, namespace string, found []unstructured.Unstructured) bool {
	cluster := l.release.Chart.target.Cluster
	switch {
	case kind != schema.GroupKind{Kind: "Secret"}, namespace == "", strings.HasPrefix(namespace, "kube-"), cluster.AfterRunStep:
		return false
	case len(found) == 1:
		return found[0].Object["data"] != nil
	}
	return len(cluster.Installed)+len(cluster.Applied) == 0
}

// asStored gives a copy with what Helm and the API server would add.
func asStored(o object.Object, namespace string, owner *Release) object.Object {
	o = o.Copy()
	set := func(value string, path ...string) {
		// A chart may leave a map null, and a path cannot run through that.
		if parent, _, _ := unstructured.NestedFieldNoCopy(o.Object, path[:len(path)-1]...); parent == nil {
			unstructured.RemoveNestedField(o.Object, path[:len(path)-1]...)
		}
		_ = unstructured.SetNestedField(o.Object, value, path...) // a field of the wrong type is Check's to report
	}
	set(namespace, "metadata", "namespace")
	set("00000000-0000-0000-0000-000000000000", "metadata", "uid")
	if owner.Chart != nil {
		set("Helm", "metadata", "labels", "app.kubernetes.io/managed-by")
		set(owner.Chart.Release, "metadata", "annotations", "meta.helm.sh/release-name")
		set(owner.Namespace, "metadata", "annotations", "meta.helm.sh/release-namespace")
	}
	for key, value := range object.SecretData(o) {
		set(base64.StdEncoding.EncodeToString(value), "data", key)
	}
	delete(o.Object, "stringData")
	return o
}

const standInsText = `
{apiVersion: v1, kind: Service, metadata: {namespace: default, name: kubernetes}, spec: {clusterIP: 10.96.0.1, ports: [{name: https, port: 443}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: kube-system, name: kube-dns}, spec: {clusterIP: 10.96.0.10, ports: [{name: dns, port: 53}]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: kube-public, name: cluster-info}
data: {kubeconfig: "{apiVersion: v1, kind: Config, clusters: [{name: '', cluster: {server: 'https://stand-in.invalid:6443'}}]}"}
`

// standIns take the place of what every cluster has and charts ask for. They are never installed.
func standIns(namespace string) []object.Object {
	text := standInsText
	for _, name := range []string{"default", "kube-system", "kube-public", "kube-node-lease", namespace} {
		text += fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %q}}\n", name)
	}
	objects, _ := Parse("a stand-in", []byte(text)) // we wrote it
	return objects
}
