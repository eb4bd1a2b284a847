package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// mostUnits ends a tree that declares itself without end.
const mostUnits = 5000

// reader follows the Kustomizations, HelmReleases and Applications of one tree.
type reader struct {
	*Session
	*tree
	*place
	problems input.Problems
	// inputs holds the side's variables.
	inputs source.Inputs
	// objects holds every object so far by its id, for those that name a source, a ConfigMap or a Secret.
	objects map[string]object.Object
	// encrypted holds the ids of the stand-ins among them.
	encrypted map[string]bool
	// pending holds the declarations that have not been followed.
	pending []declaration
	// readBy holds the ids of the units that read each file or chart folder.
	readBy map[string][]string
	// overlay is the scenario's. An object leaves it once it has replaced one of the tree's.
	overlay []object.Object
	// lacked holds the ids of the sources, ConfigMaps and Secrets that were named and not found.
	lacked []string
	// folders are those that Kustomizations and Applications deploy.
	folders []string
}

// declaration is a Kustomization, a HelmRelease or an Application. For a plain chart it has no object.
type declaration struct {
	object.Object
	unit *unit
	// inputs holds the ids of a Kustomization's source, ConfigMaps and Secrets.
	inputs []string
}

func (d declaration) kind() string {
	if d.Unstructured == nil {
		return ""
	}
	return d.GetKind()
}

// spec fills a struct from the declaration's.
func (d declaration) spec(into any) error { return decodeSpec(d.Object, into) }

func decodeSpec(o object.Object, into any) error {
	spec, _ := o.Object["spec"].(map[string]any)
	return source.Decode(spec, into)
}

// place is where a tree's files are.
type place struct {
	// path is absolute, and in the cache for an old revision.
	path string
	// root is what the paths in declarations start from.
	root string
	// rootKnown: a declaration's path was found there.
	rootKnown  bool
	repository *revision.Repository
	// repositoryRoot holds the revision's files. It is the root, unless the tree is a copy inside another repository.
	repositoryRoot string
	remotes        []string
	tags           []string
	// built holds each build, since the tree may be followed twice.
	built map[string]built
	// copiedFrom holds the original of each file in a generated artifact.
	copiedFrom map[string]string
	// passed holds what each search of a folder did not read.
	passed []passedEntry
	// ignored holds what Git ignores in the working tree. No revision has it, so it is no part of a change.
	ignored []string
}

func (p *place) isIgnored(path string) bool {
	return slices.ContainsFunc(p.ignored, func(ignored string) bool { return isWithin(ignored, path) })
}

// read gives an empty tree for a path that a revision does not have.
func (s *Session) read(ctx context.Context, side Side) (*tree, error) {
	chart := cmp.Or(side.PlainChart, &scenario.Helm{})
	renderer := &source.Renderer{Fetcher: s.fetcher}
	side.Repo, side.Release, side.Values = chart.Repo, chart.Release, renderer.Values(ctx, chart)
	if err := renderer.Err(); err != nil {
		return nil, err
	}
	at, err := s.findPlace(ctx, side)
	if err != nil {
		return nil, input.Problems{{Pos: cmp.Or(side.At.Pos, side.GitOps.Pos), Message: err.Error()}}
	}
	first, err := s.newReader(ctx, side, at)
	if err != nil {
		return nil, err
	}
	parts := first.rootParts(ctx)
	if chart.ValuesFiles != nil && parts != nil && (len(parts) > 1 || !parts[0].isChart || parts[0].path != at.path) {
		return nil, fmt.Errorf("values are for charts, and %s is not one", source.Public(side.GitOps.Value))
	}
	r := first
	r.follow(ctx, parts)
	// A file that a Kustomization or an Application deploys is not deployed by the root too.
	if own := first.unclaimed(parts); !reflect.DeepEqual(own, parts) {
		r, _ = s.newReader(ctx, side, at) // it did not fail before
		r.follow(ctx, own)
	}
	used := first.usedFiles(parts)
	r.findUnused(used)
	r.findSpareValues()
	r.findSettings()
	r.namePassed(ctx, used)
	if err := r.nameOutside(ctx, used); err != nil {
		return nil, err
	}
	r.exists = exists(at.path)
	return r.tree, cmp.Or(context.Cause(ctx), r.problems.Err())
}

func (s *Session) findPlace(ctx context.Context, side Side) (*place, error) {
	p := &place{path: source.Locate(side.GitOps), built: map[string]built{}, copiedFrom: map[string]string{}}
	if isRemote(side.GitOps.Value) || side.Repo != "" {
		p.path = side.GitOps.Value
		return p, nil
	}
	repository, inside, err := revision.Find(ctx, p.path)
	if err != nil && side.At.Value != "" {
		return nil, err
	}
	if !exists(p.path) && side.At.Value == "" && !side.mayBeGone {
		_, err = s.fetcher.Read(ctx, p.path) // for its hint
		return nil, err
	}
	if err != nil {
		p.path, err = filepath.Abs(p.path)
		p.path = resolved(p.path)
		return p, err
	}
	p.repository, p.remotes, p.root = &repository, repository.Remotes(ctx), repository.Root
	p.tags = repository.Tags(ctx)
	if side.At.Value != "" {
		p.root, err = s.checkout(ctx, repository, side.At.Value)
	} else {
		p.ignored = repository.Ignored(ctx)
	}
	p.repositoryRoot, p.path = p.root, filepath.Join(p.root, inside)
	if input.IsFolder(p.path) {
		p.path = resolved(p.path)
	}
	if p.isIgnored(p.path) { // it was asked for all the same
		p.ignored = nil
	}
	return p, err
}

func (s *Session) newReader(ctx context.Context, side Side, at *place) (*reader, error) {
	renderer := &source.Renderer{Fetcher: s.fetcher}
	inputs := source.Inputs{Vars: side.Vars, Files: renderer.VarsFiles(ctx, side.VarsFiles...)}
	r := &reader{
		Session: s, place: at, tree: &tree{Side: side, files: at, byID: map[string]*unit{}, unused: map[string]string{}},
		objects: map[string]object.Object{}, encrypted: map[string]bool{}, readBy: map[string][]string{},
		overlay: renderer.Manifests(ctx, side.Overlay, inputs), inputs: inputs,
	}
	for _, o := range r.overlay {
		r.objects[idOf(o)] = o
	}
	return r, renderer.Err()
}

// follow reads all that the root's parts declare.
func (r *reader) follow(ctx context.Context, parts []part) {
	root := &unit{id: rootID, name: rootID, at: input.Pos{File: source.Locate(r.GitOps)}, namespace: r.Namespace}
	root.deployed.Prune = true
	r.add(root)
	var objects []object.Object
	for _, p := range parts {
		r.addPart(root, p)
		objects = append(objects, p.objects...)
		r.refuseTwins(p.objects)
	}
	r.nameReplaced(root, objects)
	r.sortOut(root, object.Overlay(nil, objects))
	if slices.ContainsFunc(r.pending, func(d declaration) bool { return d.kind() == "Kustomization" || d.kind() == "HelmRelease" }) {
		root.deployed.Tool = scenario.Flux // as flux bootstrap would deploy it
	}
	for len(r.pending) > 0 && ctx.Err() == nil {
		if len(r.units) > mostUnits {
			r.problems.Add(root.at, "past the limit of %d releases", mostUnits)
			return
		}
		d := r.next()
		switch d.kind() {
		case "":
		case "Kustomization":
			r.fail(d.unit, r.kustomization(ctx, d))
		case "HelmRelease":
			r.fail(d.unit, r.helmRelease(ctx, d))
		default:
			r.fail(d.unit, r.application(ctx, d))
		}
		if d.unit.deployed.Fault != nil && d.kind() != "" {
			d.unit.files += digest(d.Object.Object["spec"])
		}
		r.followChart(ctx, d.unit)
	}
	root.objects = append(root.objects, r.overlay...)
	for _, u := range r.units {
		r.splitCustomObjects(u)
		r.checkDependsOn(u)
	}
}

// next puts off a declaration while another may yet give it its source or its values.
func (r *reader) next() declaration {
	i := slices.IndexFunc(r.pending, func(d declaration) bool {
		return d.kind() != "HelmRelease" && (d.kind() != "Kustomization" || r.hasInputs(d))
	})
	if i < 0 {
		i = max(0, slices.IndexFunc(r.pending, func(d declaration) bool { return d.kind() == "Kustomization" }))
	}
	d := r.pending[i]
	r.pending = slices.Delete(r.pending, i, i+1)
	return d
}

func (r *reader) add(u *unit) {
	r.units, r.byID[u.id] = append(r.units, u), u
}

// fail keeps an error with its unit. It matters only if the unit changed, or is needed.
func (r *reader) fail(u *unit, err error) {
	if err == nil {
		return
	}
	u.deployed.Fault = err
	if elsewhere, ok := errors.AsType[elsewhereError](err); ok {
		u.deployed.Fault = nil
		r.cannotRead(u, r.objects[u.id], u.id+" comes from "+elsewhere.where, elsewhere.advice,
			digest(r.objects[u.id].Object["spec"], elsewhere.source))
		u.helm, u.deployed.Charts = nil, nil
	} else if _, placed := errors.AsType[input.Problems](err); !placed {
		u.deployed.Fault = fmt.Errorf("%s: %w", u.id, err)
	}
}

// sortOut gives a unit its objects, and takes up those that declare others.
func (r *reader) sortOut(owner *unit, objects []object.Object) {
	for _, o := range objects {
		o.From = r.labelled(o.From)
		if i := slices.IndexFunc(r.overlay, func(given object.Object) bool { return object.SameName(given, o) }); i >= 0 {
			o = r.replace(o, i)
		}
		if source.IsForGitOps(o) && o.GetNamespace() == "" {
			o = o.Copy()
			o.SetNamespace(cmp.Or(owner.namespace, "default"))
		}
		o, readable := r.screen(owner, o)
		switch {
		case !readable:
		case isDeclaration(o):
			r.declare(owner, o)
		case source.IsForGitOps(o):
			r.objects[idOf(o)] = o
		case o.GetLabels()["app.kubernetes.io/part-of"] == "flux":
			flux := r.fluxItself(o)
			flux.objects = object.Overlay(flux.objects, []object.Object{o})
		default:
			r.objects[objectID(o.GetKind(), owner.namespaceOf(o), o.GetName())] = o
			owner.objects = append(owner.objects, o)
		}
	}
}

// replace gives an object of the overlay. The tree's own is still watched, as a change in it would go unseen.
func (r *reader) replace(o object.Object, i int) object.Object {
	given, _ := source.Fix{Objects: r.overlay[i : i+1]}.Replace(o)
	r.overlay = slices.Delete(r.overlay, i, i+1)
	r.cannotRead(nil, o, idOf(o)+" is replaced by the scenario's overlay", "keep the overlay in step with it", digest(o.Object))
	return given
}

const fluxID = "Flux's own controllers"

// fluxItself is a unit apart, so that it is installed only when it is what changes.
func (r *reader) fluxItself(o object.Object) *unit {
	if r.byID[fluxID] == nil {
		r.add(&unit{id: fluxID, name: "flux", at: o.From, deployed: scenario.Deployed{Tool: scenario.Flux, Prune: true}})
	}
	return r.byID[fluxID]
}

func isDeclaration(o object.Object) bool {
	return source.IsForGitOps(o) && slices.Contains([]string{"Kustomization", "HelmRelease", "Application"}, o.GetKind())
}

func (r *reader) declare(parent *unit, o object.Object) {
	id := idOf(o)
	if known := r.byID[id]; known != nil {
		if !parent.isUnder(known) { // one that deploys itself is met twice
			r.refuseTwins([]object.Object{o})
		}
		return
	}
	u := &unit{
		id: id, name: o.GetName(), at: o.From, parent: parent, cluster: parent.cluster,
		wave: source.SyncWave(o), kept: source.IsKept(parent.deployed.Tool, o),
	}
	r.objects[id] = o
	r.add(u)
	r.pending = append(r.pending, declaration{o, u, inputsOf(o)})
}

// refuseTwins finds two different declarations of one name, as a folder of several clusters has.
func (r *reader) refuseTwins(objects []object.Object) {
	for _, o := range objects {
		if !isDeclaration(o) {
			continue
		}
		other, known := r.objects[idOf(o)]
		if known && !reflect.DeepEqual(other.Object["spec"], o.Object["spec"]) {
			r.problems.Add(r.labelled(o.From), "%s is also declared, differently, at %s; name the folder of one cluster",
				idOf(o), r.labelled(other.From).Where())
		} else if !known {
			r.objects[idOf(o)] = o
		}
	}
}

// splitCustomObjects sets apart the objects whose kinds may be defined by a release that needs the others.
func (r *reader) splitCustomObjects(u *unit) {
	if u.isChart() || u.deployed.Tool == scenario.ArgoCD || u.id == fluxID {
		return
	}
	u.split = &unit{
		id: u.id + ", its custom objects", name: u.name, at: u.at, namespace: u.namespace, parent: u, cluster: u.cluster,
		deployed: scenario.Deployed{Tool: u.deployed.Tool, Prune: u.deployed.Prune, Force: u.deployed.Force}, cascades: true,
	}
	r.add(u.split)
	all, defined := u.objects, kindsDefinedBy(u.objects)
	u.objects = nil
	for _, o := range all {
		if object.IsCustom(o) && !defined[o.GroupVersionKind().GroupKind()] {
			u.split.objects = append(u.split.objects, o)
		} else {
			u.objects = append(u.objects, o)
		}
	}
}

func (r *reader) checkDependsOn(u *unit) {
	for _, id := range u.dependsOn {
		if r.byID[id] == nil {
			u.notes = append(u.notes, fmt.Sprintf("%s depends on %s, which is not under this path", u.id, id))
		}
	}
	seen := map[string]bool{}
	for queue := slices.Clone(u.dependsOn); len(queue) > 0; queue = queue[1:] {
		if queue[0] == u.id {
			r.problems.Add(u.at, "%s depends on itself, through dependsOn, so Flux would never install it", u.id)
			return
		}
		if other := r.byID[queue[0]]; other != nil && !seen[other.id] {
			seen[other.id] = true
			queue = append(queue, other.dependsOn...)
		}
	}
}
