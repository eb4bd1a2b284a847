package install

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Gates gives the components' own tests of readiness that do not hold, one for each object.
// One whose object cannot be read does not hold. workloads are the cluster's.
func (in *Installer) Gates(ctx context.Context, workloads []evidence.Workload) []evidence.Gate {
	var gates []evidence.Gate
	for _, name := range slices.Sorted(maps.Keys(in.installed)) {
		release := in.installed[name].release
		for _, w := range release.Ready {
			closed, err := in.closed(ctx, w)
			if err != nil {
				closed = []evidence.Gate{{Ref: gateRef(w), Pending: "it cannot be read", Message: evidence.UnscrubbedText(err.Error())}}
			}
			for _, gate := range closed {
				if slices.ContainsFunc(gates, func(g evidence.Gate) bool { return g.Ref == gate.Ref }) {
					continue
				}
				gate.Component, gate.Backends = name, in.Components()[name]
				for _, workload := range workloads {
					if slices.Contains(release.Operates, workload.Namespace) {
						gate.Backends = append(gate.Backends, workload.Ref)
					}
				}
				gates = append(gates, gate)
			}
		}
	}
	return gates
}

func gateRef(w scenario.Wait) evidence.Ref {
	kind, _, _ := strings.Cut(w.Kind, ".")
	return evidence.Ref{Kind: kind, Namespace: w.Namespace, Name: cmp.Or(w.Name, w.Selector)}
}

func (in *Installer) closed(ctx context.Context, w scenario.Wait) ([]evidence.Gate, error) {
	objects, err := in.find(ctx, w.Target)
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	// A test of a whole kind holds for none, and another test names those that must exist.
	if len(objects) == 0 && gateRef(w).Name != "" {
		return []evidence.Gate{{Ref: gateRef(w), Pending: "it does not exist"}}, nil
	}
	var gates []evidence.Gate
	for _, o := range objects {
		pending, err := unmet(w, o)
		if err != nil {
			return nil, err
		} else if pending != "" {
			name, _, _ := strings.Cut(w.Condition, "=")
			_, message := condition(o.Unstructured, name)
			gates = append(gates, evidence.Gate{
				Ref: o.Ref(), Pending: evidence.UnscrubbedText("it should have " + pending), Message: evidence.UnscrubbedText(message),
			})
		}
	}
	return gates, nil
}
