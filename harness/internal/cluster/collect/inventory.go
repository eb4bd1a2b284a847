package collect

import (
	"context"
	"crypto/rand"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/dynamic"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// callsAtOnce keeps a small API server busy, and no more.
const callsAtOnce = 8

// Prober sends a connection or a request from a node.
type Prober interface {
	Probe(ctx context.Context, node string, probe kind.Probe) (kind.ProbeResult, error)
}

// InventoryReader reads a cluster's objects, APIs, Secrets and Services. It changes nothing: its updates are dry runs.
// Only one goroutine may use it.
type InventoryReader struct {
	Clients
	// Declared gives the scenario's objects. It and Prober are nil for an external cluster.
	Declared func() []source.Declared
	Prober   Prober

	digestKey []byte
	// stored is the custom objects' content at the last observation, and latest at the last read.
	stored, latest contents
	// references are those of the last observation.
	references *reference.Graph
	// passed holds the answers of the dry runs that succeeded at the last observation.
	passed    map[evidence.Key]evidence.Answer
	rejudging bool
}

// Read takes an inventory. A kind that the API server will not list is noted in it, and is no error.
func (r *InventoryReader) Read(ctx context.Context, state evidence.State) (*evidence.Inventory, error) {
	if r.digestKey == nil {
		r.digestKey = []byte(rand.Text())
	}
	var declared []source.Declared
	if r.Declared != nil {
		declared = r.Declared()
	}
	inventory := &evidence.Inventory{Window: evidence.Window{From: time.Now()}}
	apis, err := discover(r.Patient)
	if err != nil {
		return nil, err
	}
	crds, err := r.readObjects(ctx, inventory, apis, declared)
	if err != nil {
		return nil, err
	}
	if err := r.readSecrets(ctx, inventory, declared); err != nil {
		return nil, err
	}
	if err := r.readServices(ctx, inventory, state, crds); err != nil {
		return nil, err
	}
	inventory.To = time.Now()
	return inventory, context.Cause(ctx)
}

// Keep makes the last inventory the one that later ones are compared with.
func (r *InventoryReader) Keep(last *evidence.Inventory) {
	r.stored, r.passed, r.rejudging = r.latest, map[evidence.Key]evidence.Answer{}, false
	r.references = last.References
	for _, o := range last.Objects {
		if o.Declared != nil && o.Declared.Update.OK() {
			r.passed[o.Key()] = o.Declared.Update
		}
	}
}

// Rejudging tells the reader that nothing has been applied since the last observation, as after a drain.
// Until the next Keep, it repeats only some of the dry runs that succeeded then.
func (r *InventoryReader) Rejudging() { r.rejudging = true }

func (r *InventoryReader) resource(a api) dynamic.NamespaceableResourceInterface {
	return r.Dynamic.Resource(a.GroupVersionResource)
}

// inParallel calls do for each index, and gives the first error.
func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(callsAtOnce)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
