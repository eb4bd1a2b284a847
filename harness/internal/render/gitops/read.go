package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// mostReleases ends a tree that declares itself without end.
const mostReleases = 5000

// reader follows the Kustomizations, HelmReleases and Applications of one tree.
type reader struct {
	*session
	*tree
	problems input.Problems
	// inputs holds the side's variables, and values those of a path that is one chart.
	inputs source.Inputs
	values scenario.Values
	// objects holds the sources, ConfigMaps and Secrets so far, and the declarations.
	objects map[object.Ref]object.Object
	// encrypted holds the stand-ins among them.
	encrypted map[object.Ref]bool
	// pending holds the declarations that have not been followed.
	pending []declaration
	// overlay is the scenario's. An object leaves it once it has replaced one of the tree's.
	overlay []object.Object
	// lacked holds the sources, ConfigMaps and Secrets that were named and not found.
	lacked []object.Ref
	// hasInstallers is true once an object has been met that tells a controller to install others.
	hasInstallers bool
	// hasUnreadCluster is true once the Secret of one of Argo CD's clusters has been met, and could not be read.
	hasUnreadCluster bool
}

// declaration is a Kustomization, a HelmRelease, an Application, or a set of those.
// For a plain chart it has no object and no kind.
type declaration struct {
	object.Object
	kind    string
	release *release
	// inputs are the source, ConfigMaps and Secrets that it names.
	inputs []object.Ref
	// searchesTree is true of a set that takes whichever clusters or providers the tree has.
	searchesTree bool
}

// decodeSpec fills a struct from an object's spec.
func decodeSpec(o object.Object, into any) error {
	spec, _ := o.Object["spec"].(map[string]any)
	return source.Decode(spec, into)
}

// read gives an empty tree for a path that a revision does not have.
func (s *session) read(ctx context.Context, v side, at *place) (*tree, error) {
	first, err := s.newReader(ctx, v, at)
	if err != nil {
		return nil, err
	}
	readParts := first.rootParts
	if v.Render != nil {
		readParts = first.commandParts
	}
	parts := readParts(ctx)
	if v.chart.ValuesFiles != nil && parts != nil && (len(parts) > 1 || !parts[0].isChart || parts[0].path != at.path) {
		return nil, fmt.Errorf("values are for charts, and %s is not one", source.Public(v.GitOps.Value))
	}
	r := first
	r.follow(ctx, parts)
	// A file that a Kustomization or an Application deploys is not deployed by the root too.
	if own, isLess := first.unclaimed(parts); isLess && v.Render == nil {
		r, _ = s.newReader(ctx, v, at) // it did not fail before
		r.follow(ctx, own)
	}
	r.checkSources(&r.problems)
	r.nameSkippedEntries(first.readBy)
	if err := r.nameOutside(ctx, first.readBy); err != nil {
		return nil, err
	}
	r.exists = exists(at.path)
	return r.tree, cmp.Or(context.Cause(ctx), r.problems.Err())
}

func (s *session) newReader(ctx context.Context, v side, at *place) (*reader, error) {
	renderer := &source.Renderer{Fetcher: s.fetcher}
	inputs := source.Inputs{Vars: v.Vars, Files: renderer.VarsFiles(ctx, v.VarsFiles...)}
	r := &reader{
		session: s, tree: newTree(v, at), inputs: inputs, values: renderer.Values(ctx, &v.chart),
		objects: map[object.Ref]object.Object{}, encrypted: map[object.Ref]bool{},
		overlay: renderer.Manifests(ctx, v.Overlay, inputs),
	}
	for i, o := range r.overlay {
		r.overlay[i].From = s.position(o.From)
		r.objects[o.Ref()] = r.overlay[i]
	}
	return r, renderer.Err()
}

// follow reads all that the root's parts declare.
func (r *reader) follow(ctx context.Context, parts []part) {
	root := &release{id: rootID, name: rootID, at: input.Pos{File: source.Locate(r.GitOps)}, namespace: r.Namespace, prunes: true}
	r.add(root)
	if r.Render != nil {
		r.applyAsRendered(root)
	}
	for _, ref := range slices.Concat(r.Overlay, r.VarsFiles, r.chart.ValuesFiles) {
		r.claim(root, source.Locate(ref))
	}
	var objects []object.Object
	for _, p := range parts {
		r.addPart(root, p)
		objects = append(objects, p.objects...)
		r.refuseTwins(p.objects)
	}
	r.nameReplaced(root, objects)
	r.assignObjects(root, object.Overlay(nil, objects))
	if slices.ContainsFunc(r.pending, func(d declaration) bool { return d.kind == "Kustomization" || d.kind == "HelmRelease" }) {
		applyAsFlux(root, true, false) // as flux bootstrap would deploy it
	}
	for len(r.pending) > 0 && ctx.Err() == nil {
		if len(r.releases) > mostReleases {
			r.problems.Add(root.at, "past the limit of %d releases", mostReleases)
			return
		}
		d := r.next()
		r.followDeclaration(ctx, d)
		r.followChart(ctx, d.release)
	}
	root.objects = append(root.objects, r.overlay...)
	for _, rel := range r.releases {
		r.leaveToItsApplication(rel)
		r.splitCustomObjects(rel)
		r.checkDependsOn(rel)
	}
}

// next puts off a declaration while another may yet give it its source or its values.
func (r *reader) next() declaration {
	i := slices.IndexFunc(r.pending, func(d declaration) bool {
		return d.kind != "HelmRelease" && r.hasInputs(d) && !d.searchesTree
	})
	if i < 0 {
		i = slices.IndexFunc(r.pending, func(d declaration) bool { return d.kind == "Kustomization" })
	}
	if i < 0 {
		i = max(0, slices.IndexFunc(r.pending, func(d declaration) bool { return d.searchesTree }))
	}
	d := r.pending[i]
	r.pending = slices.Delete(r.pending, i, i+1)
	return d
}

func (r *reader) hasInputs(d declaration) bool {
	return !slices.ContainsFunc(d.inputs, func(ref object.Ref) bool { return r.objects[ref].Unstructured == nil })
}

// followDeclaration keeps an error with its release. It matters only if the release changed, or is asked for.
func (r *reader) followDeclaration(ctx context.Context, d declaration) {
	var err error
	switch d.kind {
	case "Kustomization":
		err = r.kustomization(ctx, d)
	case "HelmRelease":
		err = r.helmRelease(ctx, d)
	case "Application":
		err = r.application(ctx, d)
	case "ApplicationSet":
		r.applicationSet(ctx, d)
	case "ResourceSet":
		r.resourceSet(ctx, d)
	}
	rel := d.release
	// What such a release would install is not known, so all that it is made from stands for that.
	madeFrom := func() string {
		sums := []string{rel.files, significantFields(d.Object)}
		for _, ref := range d.inputs {
			sums = append(sums, significantFields(r.lookUp(rel, ref)))
		}
		return digest(sums)
	}
	elsewhere, isElsewhere := errors.AsType[elsewhereError](err)
	_, hasPosition := errors.AsType[input.Problems](err)
	switch {
	case err == nil:
	case isElsewhere:
		rel.deployed.Helm, rel.deployed.Charts = nil, nil
		r.cannotRead(d.Object, unread{
			Unread: Unread{What: rel.id + " comes from " + elsewhere.where, Advice: elsewhere.advice, cause: elsewhere.where},
			owner:  rel, digest: madeFrom() + elsewhere.source, mayRead: elsewhere.mayRead,
		})
	case hasPosition:
		rel.deployed.Fault, rel.files = err, madeFrom()
	default:
		rel.deployed.Fault, rel.files = fmt.Errorf("%s: %w", rel.id, err), madeFrom()
	}
}

// lookUp gives an object that a release's declaration names. It has no content if the tree lacks it.
func (r *reader) lookUp(rel *release, ref object.Ref) object.Object {
	o, found := r.objects[ref]
	if found {
		rel.uses = append(rel.uses, r.fileOf(o.From))
	} else {
		r.lacked = append(r.lacked, ref)
	}
	return o
}

// assignObjects gives a release its objects, and takes up those that declare others.
func (r *reader) assignObjects(owner *release, objects []object.Object) {
	for _, o := range objects {
		o.From = r.position(o.From)
		r.manifestFiles[r.fileOf(o.From)] = true
		if i := slices.IndexFunc(r.overlay, func(given object.Object) bool { return object.SameName(given, o) }); i >= 0 {
			o = r.replace(o, i)
		}
		isForGitOps := source.IsForGitOps(o)
		if isForGitOps {
			o = object.Scopes(nil).Place(o, owner.namespace)
		}
		o, readable := r.replaceUnreadable(owner, o)
		switch {
		case !readable:
		case isForGitOps && isDeclaration(o):
			r.declare(owner, o)
		case isForGitOps:
			r.objects[o.Ref()], r.settings[o.Ref()] = o, o
			r.checkKind(o)
		case o.Texts("metadata.labels")["app.kubernetes.io/part-of"] == "flux":
			r.addToFluxItself(o)
		default:
			if o.Is("ConfigMap", "Secret") {
				r.objects[object.Scopes(nil).Place(o, owner.namespace).Ref()] = o
			}
			owner.objects = append(owner.objects, o)
		}
	}
}

// replace gives an object of the overlay. The tree's own is still watched, as a change in it would go unseen.
func (r *reader) replace(o object.Object, i int) object.Object {
	given, _ := source.Fix{Objects: r.overlay[i : i+1]}.Replace(o)
	r.overlay = slices.Delete(r.overlay, i, i+1)
	r.nameOverlaid(o)
	return given
}

// addToFluxItself keeps a release apart, so that it is installed only when it is what changes.
func (r *reader) addToFluxItself(o object.Object) {
	if r.byID[fluxID] == nil {
		r.add(&release{id: fluxID, name: "flux", at: o.From})
		applyAsFlux(r.byID[fluxID], true, false)
	}
	flux := r.byID[fluxID]
	flux.objects, flux.uses = object.Overlay(flux.objects, []object.Object{o}), append(flux.uses, r.fileOf(o.From))
}

func isDeclaration(o object.Object) bool {
	return isSet(o) ||
		o.Is("Kustomization.kustomize.toolkit.fluxcd.io", "HelmRelease.helm.toolkit.fluxcd.io", "Application.argoproj.io")
}

func (r *reader) declare(parent *release, o object.Object) {
	id := o.String()
	if known := r.byID[id]; known != nil {
		known.uses = append(known.uses, r.fileOf(o.From))
		if !parent.isUnder(known) { // one that deploys itself is met twice
			r.refuseTwins([]object.Object{o})
		}
		return
	}
	rel := &release{
		id: id, declaration: o.Key(), name: o.GetName(), at: o.From, parent: parent, cluster: parent.cluster, uses: []string{r.fileOf(o.From)},
		wave: syncWave(o), kept: isKept(parent.deployed.Tool, o),
	}
	r.objects[o.Ref()], r.settings[o.Ref()], r.hasInstallers = o, o, true
	r.add(rel)
	r.pending = append(r.pending, declaration{o, o.GetKind(), rel, inputsOf(o), searchesTree(o)})
}

func isKept(tool source.Tool, o object.Object) bool {
	return tool == source.Flux && isKeptByFlux(o) || tool == source.ArgoCD && isKeptByArgoCD(o)
}

// refuseTwins finds two different declarations of one name, as a folder of several clusters has.
func (r *reader) refuseTwins(objects []object.Object) {
	for _, o := range objects {
		if !isDeclaration(o) {
			continue
		}
		other, known := r.objects[o.Ref()]
		if known && !reflect.DeepEqual(other.Object["spec"], o.Object["spec"]) {
			r.problems.Add(r.position(o.From), "%s is also declared, differently, at %s; name the folder of one cluster",
				o, r.position(other.From).Where())
		} else if !known {
			r.objects[o.Ref()] = o
		}
	}
}

// splitCustomObjects sets apart the objects whose kinds may be defined by a release that needs the others.
func (r *reader) splitCustomObjects(rel *release) {
	if rel.isChart() || rel.deployed.Tool == source.ArgoCD || rel.id == fluxID {
		return
	}
	rel.split = &release{
		id: rel.id + ", its custom objects", name: rel.name, at: rel.at, namespace: rel.namespace, parent: rel, cluster: rel.cluster,
		deployed: source.Deployed{Tool: rel.deployed.Tool, Policy: rel.deployed.Policy}, prunes: rel.prunes, cascades: true,
	}
	r.add(rel.split)
	all, defined := rel.objects, kindsDefinedBy(rel.objects)
	rel.objects = nil
	for _, o := range all {
		if object.IsCustom(o) && !defined[o.GroupVersionKind().GroupKind()] {
			rel.split.objects = append(rel.split.objects, o)
		} else {
			rel.objects = append(rel.objects, o)
		}
	}
}

func (r *reader) checkDependsOn(rel *release) {
	for _, id := range rel.dependsOn {
		if r.byID[id] == nil {
			rel.notes = append(rel.notes, fmt.Sprintf("%s depends on %s, which is not under this path", rel.id, id))
		}
	}
	seen := map[string]bool{}
	for queue := slices.Clone(rel.dependsOn); len(queue) > 0; queue = queue[1:] {
		if queue[0] == rel.id {
			r.addFlaw(rel.id, rel.at, rel.id+" depends on itself, through dependsOn, so Flux would never install it")
			return
		}
		if other := r.byID[queue[0]]; other != nil && !seen[other.id] {
			seen[other.id] = true
			queue = append(queue, other.dependsOn...)
		}
	}
}
