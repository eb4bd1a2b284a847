package check

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

const itemCRD = "items.shop.test"

var (
	ok     = evidence.Answer{At: noon, Code: 200}
	itemOf = evidence.Ref{Kind: "Item", Namespace: "shop", Name: "first"}
)

// The places of stocked's objects.
const (
	theNamespace = iota
	theCRD
	theClaim
	theItem
)

// stocked is a healthy observation with an inventory. app watches an Item, reads a Secret, and serves a webhook.
func stocked() *evidence.Observation {
	o := healthy()
	o.State.At, o.State.Pods[0].Secrets = noon, []string{"db/password"}
	connection := func() []evidence.Connection { return []evidence.Connection{{To: "192.0.2.1:8443"}} }
	o.Inventory = &evidence.Inventory{
		Window: evidence.Window{From: noon},
		Objects: []evidence.Object{
			theNamespace: {Ref: evidence.Ref{Kind: "Namespace", Name: "shop"}, Resource: "namespaces", UID: "n"},
			theCRD:       {Ref: crdRef(itemCRD), Group: "apiextensions.k8s.io", UID: "c"},
			theClaim: {
				Ref: evidence.Ref{Kind: "PersistentVolumeClaim", Namespace: "shop", Name: "data"}, Resource: "persistentvolumeclaims", UID: "p",
			},
			theItem: {
				Ref: itemOf, Group: "shop.test", Resource: "items", UID: "i", Custom: true, Generation: 1, ObservedGeneration: 1,
				Conditions: []evidence.Condition{{Type: "Ready", Status: "True"}},
				Declared:   &evidence.Declaration{Component: "mine", APIVersion: "shop.test/v1", Update: ok},
			},
		},
		CRDs:  []evidence.CRD{{Name: itemCRD, Group: "shop.test", Kind: "Item", Resource: "items", Served: []string{"v1"}}},
		Lists: []evidence.List{{Group: "shop.test", Version: "v1", Resource: "items", Answer: ok}},
		Secrets: []evidence.Secret{{
			Ref: evidence.Ref{Kind: "Secret", Namespace: "shop", Name: "db"}, Key: "password", Digest: "a", Shape: evidence.Token,
		}},
		Services: []evidence.Service{{
			Ref: cart, Ready: 1, Backends: []evidence.Ref{app},
			Ports: []evidence.ServicePort{{Name: "web", Port: 443, Protocol: "TCP", Ready: 1, Connections: connection()}},
		}},
		Webhooks: []evidence.Webhook{{Name: "check.shop.test", Service: cart, Port: 443, Handshakes: connection()}},
		Calls: &evidence.Calls{
			At: noon, Reads: []evidence.Read{{Caller: appPod, Group: "shop.test", Resource: "items", Lists: 1, Watches: 1}},
		},
	}
	return o
}

// upgrade is a clean run with inventories, as a case sees it.
type upgrade struct {
	*evidence.Run
	step        *evidence.Step
	before, now *evidence.Inventory
}

func stockedRun() upgrade {
	run := &evidence.Run{Cluster: "c", Planned: 2, Steps: []evidence.Step{
		{Window: evidence.Window{From: noon.Add(-time.Hour)}, Settled: stocked(), Finished: true},
		{Index: 1, Settled: stocked(), Finished: true, Installed: []string{"app"}},
	}}
	return upgrade{run, &run.Steps[1], run.Steps[0].Settled.Inventory, run.Steps[1].Settled.Inventory}
}

// cases each spoil a stockedRun, and give its outline.
type cases map[string]struct {
	want  string
	spoil func(upgrade)
}

func (all cases) run(t *testing.T) {
	for name, c := range all {
		t.Run(name, func(t *testing.T) {
			u := stockedRun()
			c.spoil(u)
			judged(t, u.Run, c.want)
		})
	}
}

// lose takes objects out of the cluster. One that is declared stays in the inventory.
func (u upgrade) lose(places ...int) {
	for _, place := range places {
		o := &u.now.Objects[place]
		*o = evidence.Object{Ref: o.Ref, Group: o.Group, Declared: o.Declared}
	}
}

func BenchmarkCustomObjects(b *testing.B) {
	for _, n := range []int{200, 2000, 20000} {
		b.Run(fmt.Sprint(n, " objects"), func(b *testing.B) {
			u := stockedRun()
			for i := range n {
				item := u.before.Objects[theItem]
				item.Name = fmt.Sprint("item-", i)
				u.before.Objects = append(u.before.Objects, item)
				if i%10 == 0 {
					item.Conditions = nil
				}
				u.now.Objects = append(u.now.Objects, item)
			}
			b.ReportAllocs()
			for b.Loop() {
				require.Len(b, Judge(u.Run).Findings, n/10)
			}
		})
	}
}
