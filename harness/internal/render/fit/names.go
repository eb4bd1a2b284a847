package fit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/cert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

// name is an object that nothing declares, or one key of a Secret or a ConfigMap.
type name struct {
	object.Key
	key string
}

func (n name) String() string {
	if n.key != "" {
		return fmt.Sprintf("the key %s of %s", n.key, n.Key)
	}
	return n.Key.String()
}

// fitNames gives a stand-in to each object and each key that a pod or a claim names in vain.
func (f *Fit) fitNames() {
	var targets []object.Key
	keys := map[object.Key][]string{}
	lacks := map[object.Object][]name{}
	read := func(objects, among []Object) *reference.Graph {
		graph, unresolved := f.unresolved(among)
		for _, o := range objects {
			lacks[o.Object] = unresolved[o.Key()]
		}
		return graph
	}
	read(f.stack.Later, slices.Concat(f.stack.Start, f.stack.Later))
	read(f.stack.Elsewhere, slices.Concat(f.stack.Elsewhere, f.stack.Start))
	// A Secret that could not be read is listed if something uses it.
	for _, node := range read(f.stack.Start, f.stack.Start).Nodes {
		for _, r := range node.Names {
			if f.isStandIn(r.To) && f.stack.Releases[f.start[r.To].Release].Fitted {
				targets = appendNew(targets, r.To)
			}
		}
	}
	for _, n := range needed(f, func(o object.Object) []name { return lacks[o] }) {
		targets = appendNew(targets, n.Key)
		if n.key != "" {
			keys[n.Key] = append(keys[n.Key], n.key)
		}
	}
	for _, target := range targets {
		f.fitName(target, keys[target])
	}
}

// unresolved gives what each object lacks. Of two objects with one key, the later counts.
func (f *Fit) unresolved(objects []Object) (*reference.Graph, map[object.Key][]name) {
	var all []object.Object
	for _, o := range objects {
		all = append(all, o.Object)
	}
	var sources []reference.Source
	for _, o := range object.Overlay(nil, all) {
		if !f.idle[o.GroupVersionKind().GroupKind()] {
			sources = append(sources, reference.Source{Object: o})
		}
	}
	graph, makers, lacks := reference.Read(sources, nil), reference.NewMakers(sources), map[object.Key][]name{}
	for from, r := range reference.NewIndex(graph).Unresolved() {
		isKeyOfStandIn := f.isStandIn(r.To) && r.Need != reference.Optional
		// A program that makes a Secret often leaves alone one that exists.
		if isKeyOfStandIn || keepsFromStarting(from, r) && !makers.MayMake(r) {
			lacks[from.Key] = append(lacks[from.Key], name{r.To, r.Key})
		}
	}
	return graph, lacks
}

// isStandIn tells a Secret of the starting stack that could not be read.
func (f *Fit) isStandIn(key object.Key) bool {
	return f.start[key].Unstructured != nil && f.start[key].Annotation(standInMark) != ""
}

func keepsFromStarting(from *reference.Node, r reference.Reference) bool {
	// No cluster has an object of such a name.
	if validation.IsDNS1123Subdomain(r.To.Name) != nil {
		return false
	}
	switch r.To.Kind {
	case "StorageClass":
		return r.To.Name != kindClass
	case "PriorityClass", "RuntimeClass":
		return true
	case "Secret", "ConfigMap", "ServiceAccount", "PersistentVolumeClaim":
		return from.Pods != nil && (r.Need == reference.Required || r.Need == reference.Presumed)
	}
	return false
}

func (f *Fit) fitName(target object.Key, keys []string) {
	withKeys := ""
	if len(keys) > 0 {
		withKeys = ", with the keys that are read: " + strings.Join(keys, ", ")
	}
	if f.start[target].Unstructured != nil {
		f.edits = append(f.edits, func(o object.Object) {
			if o.Key() == target {
				addKeys(o, keys)
			}
		})
		if f.isStandIn(target) {
			f.adapt(target.String()+", whose values cannot be read", "made-up values"+withKeys)
		} else {
			f.adapt("keys that "+target.String()+" does not declare", "made-up values for "+strings.Join(keys, ", "))
		}
		return
	}
	o, gets := standIn("v1", target.Ref, map[string]any{}), "an account with no permissions"
	switch target.Kind {
	case "Secret", "ConfigMap":
		if f.isCertificate(target, keys) {
			addCertificate(o)
		}
		addKeys(o, keys)
		gets = "made-up values" + withKeys
	case "PersistentVolumeClaim":
		o.Object["spec"] = map[string]any{
			"accessModes": []any{"ReadWriteOnce"},
			"resources":   map[string]any{"requests": map[string]any{"storage": "1Gi"}},
		}
		gets = emptyVolume
	case "StorageClass":
		o.SetAPIVersion("storage.k8s.io/v1")
		o.Object["allowVolumeExpansion"] = true
		useKindStorage(o)
		gets = kindStorage
	case "PriorityClass":
		o.SetAPIVersion("scheduling.k8s.io/v1")
		o.Object["value"], gets = int64(0), "a class of that name, with the default priority"
	case "RuntimeClass":
		o.SetAPIVersion("node.k8s.io/v1")
		o.Object["handler"], gets = kindRuntime, "a class of that name, with kind's own runtime"
	}
	i := slices.IndexFunc(f.stack.Later, func(later Object) bool { return later.Key() == target })
	if i >= 0 && target.Namespace == "" {
		o = f.adoptClass(f.stack.Later[i].Object)
	}
	f.makeNamespace(target.Namespace)
	f.Objects = append(f.Objects, o)
	f.adapt(target.String(), gets)
}

// adoptClass gives the stand-in for a class that a later step begins to declare. A class cannot be changed, so it is
// made as that step will send it.
func (f *Fit) adoptClass(class object.Object) object.Object {
	edit := func(o object.Object) {
		switch {
		case o.Key() != class.Key():
		case o.GetKind() == "StorageClass":
			useKindStorage(o)
		case o.GetKind() == "RuntimeClass":
			o.Object["handler"] = kindRuntime
		}
	}
	f.edits = append(f.edits, edit)
	made := class.Copy()
	edit(made)
	return made
}

// isCertificate tells a Secret that a program will parse as one.
func (f *Fit) isCertificate(target object.Key, keys []string) bool {
	issues := func(o Object) bool {
		return o.Is("Certificate.cert-manager.io") && o.GetNamespace() == target.Namespace &&
			o.Text("spec.secretName") == target.Name
	}
	return target.Kind == "Secret" &&
		(slices.Contains(keys, corev1.TLSPrivateKeyKey) || slices.ContainsFunc(f.stack.Start, issues))
}

func addCertificate(secret object.Object) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(secret.GetName(), nil, nil)
	if err == nil { // Without them the pod says what it lacks.
		secret.Object["stringData"] = map[string]any{
			corev1.TLSCertKey: string(certificate), corev1.TLSPrivateKeyKey: string(key), "ca.crt": string(certificate),
		}
	}
}

// namespace is one that nothing declares.
type namespace string

func (n namespace) String() string { return "Namespace " + string(n) }

// ownNamespaces are in every cluster. An object of the whole cluster has the empty one.
var ownNamespaces = []string{"", "default", "kube-system", "kube-public", "kube-node-lease"}

// fitNamespaces makes those that an object is in and no release makes.
func (f *Fit) fitNamespaces() {
	made := map[string]bool{}
	for _, o := range slices.Concat(f.stack.Start, f.stack.Later) {
		if o.Is("Namespace") {
			made[o.GetName()] = true
		}
	}
	for _, release := range f.stack.Releases {
		made[release.Namespace] = true
	}
	needs := needed(f, func(o object.Object) []namespace {
		if slices.Contains(ownNamespaces, o.GetNamespace()) || made[o.GetNamespace()] {
			return nil
		}
		return []namespace{namespace(o.GetNamespace())}
	})
	for _, n := range needs {
		f.adapt(n.String(), "an empty namespace")
		f.makeNamespace(string(n))
	}
}

func (f *Fit) makeNamespace(name string) {
	ref := object.Ref{Kind: "Namespace", Name: name}
	isMade := slices.ContainsFunc(f.Objects, func(o object.Object) bool { return o.Ref() == ref })
	if !isMade && !slices.Contains(ownNamespaces, name) {
		f.Objects = append(f.Objects, standIn("v1", ref, map[string]any{}))
	}
}
