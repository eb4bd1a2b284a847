package gitops

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

type clusterGenerator struct {
	ownTemplate
	ownValues
	Selector metav1.LabelSelector
	FlatList bool
}

const (
	secretTypeLabel = "argocd.argoproj.io/secret-type"
	ownServer       = "https://kubernetes.default.svc"
)

var errNoClusters = elsewhereError{
	where: "clusters whose Secrets cannot be read in the repository",
	advice: "give a Secret with the label " + secretTypeLabel + ": cluster, and your cluster's name, server, labels and " +
		"annotations, under overlay in the scenario that init --base writes",
}

// isForCluster reports whether an object is a Secret that gives Argo CD a cluster, or is the template of one.
func isForCluster(o object.Object) bool {
	return slices.ContainsFunc([]string{"", "spec.template.", "spec.target.template."}, func(start string) bool {
		return o.Texts(start + "metadata.labels")[secretTypeLabel] == "cluster"
	})
}

// clusters gives parameters for each cluster Secret that the selector takes.
// With no selector, Argo CD's own cluster is among them even if it has no Secret.
func (e *expansion) clusters(ctx context.Context, g clusterGenerator) (all []parameters, err error) {
	secrets := e.objectsWhere(func(o object.Object) bool { return o.Is("Secret") && isForCluster(o) })
	e.lacksClusters = len(secrets) == 0 || e.hasUnreadCluster
	var clusters []map[string]any
	for _, ref := range secrets {
		o := e.lookUp(e.set.release, ref)
		selected, err := selects(&g.Selector, o.Texts("metadata.labels"))
		if err != nil {
			return nil, err
		} else if selected {
			clusters = append(clusters, clusterParameters(e.dataOf(o), o.Field("metadata.labels"), o.Field("metadata.annotations")))
		}
	}
	hasOwn := slices.ContainsFunc(clusters, func(cluster map[string]any) bool { return cluster["server"] == ownServer })
	if len(g.Selector.MatchLabels)+len(g.Selector.MatchExpressions) == 0 && !hasOwn {
		clusters = append(clusters, clusterParameters(map[string]string{"name": "in-cluster", "server": ownServer}, nil, nil))
	}
	var list []any
	for _, cluster := range clusters {
		p, err := e.withValues(ctx, e.inForm(cluster), g.ownValues)
		if err != nil {
			return nil, err
		}
		all, list = append(all, p), append(list, p)
	}
	if g.FlatList {
		all = []parameters{{"clusters": list}}
	}
	return all, nil
}

func clusterParameters(data map[string]string, labels, annotations any) map[string]any {
	metadata := map[string]any{}
	for name, value := range map[string]any{"labels": labels, "annotations": annotations} {
		if value != nil {
			metadata[name] = value
		}
	}
	return map[string]any{
		"name": data["name"], "nameNormalized": normalize(data["name"]), "server": data["server"], "project": data["project"],
		"metadata": metadata,
	}
}

// objectsWhere names, in order, those of the tree's settings, ConfigMaps and Secrets so far that pass a test.
func (r *reader) objectsWhere(test func(object.Object) bool) []object.Ref {
	refs := filter(slices.Collect(maps.Keys(r.objects)), func(ref object.Ref) bool { return test(r.objects[ref]) })
	slices.SortFunc(refs, func(a, b object.Ref) int { return a.In("").Compare(b.In("")) })
	return refs
}
