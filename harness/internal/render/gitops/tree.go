package gitops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// tree is one path, at one revision.
type tree struct {
	side
	files    *place
	releases []*release
	byID     map[string]*release
	// exists is false if the revision lacks the path.
	exists bool
	// unread is what could not be read, and flaws is what is wrong outside any one release.
	unread []unread
	flaws  []flaw
	// settings holds Flux's and Argo CD's own objects.
	settings map[object.Ref]object.Object
	// external holds the ExternalSecrets and SealedSecrets, whose places stand-ins have taken.
	external   []object.Object
	objections []Objection
	// remarks are notes that belong to no release.
	remarks []string

	// readBy holds the ids of the releases that read each file or chart folder.
	// watchedBy holds the same of the files and folders that they may read.
	readBy, watchedBy map[string][]string
	// manifestFiles are those that objects are written in.
	manifestFiles map[string]bool
	// folders are those that Kustomizations and Applications deploy.
	folders []string

	// byName holds the written objects by NAMESPACE/NAME, or by NAME if they have no namespace.
	// byNamespace holds those that are in a namespace, that are the namespace, or that bind its accounts.
	byName, byNamespace map[string][]*owned
}

// release is what a tool installs as one: a Helm release, an Application, or a Kustomization's own objects.
type release struct {
	// id is the same at each revision, such as "HelmRelease traefik/traefik".
	id string
	// declaration is zero for a release that no object declares.
	declaration object.Key
	// name is as it was declared. Other releases may have the same.
	name      string
	at        input.Pos
	namespace string
	// parent declares it. It is nil for the root.
	parent   *release
	children []*release
	// dependsOn holds ids. Each stands for that release and all that it declares.
	dependsOn []string
	// wave orders it among the Applications of its parent.
	wave int
	// cluster is empty for the one that the tool runs in.
	cluster string

	// deployed lacks the name, the objects and the scenario's settings.
	deployed source.Deployed
	objects  []object.Object
	// owned holds the objects with their keys, and byKey the same.
	owned []*owned
	byKey map[object.Key]*owned
	// split holds its objects of custom kinds, which must follow the releases that define them.
	split *release
	// chart and version are for people.
	chart, version string
	notes          []string

	// prunes is true if it deletes the objects and the releases that it no longer has.
	prunes bool
	// kept is true if its parent never deletes it, and cascades if deleting it deletes what it installed.
	kept, cascades bool

	// files is a digest of the local files that it is rendered from.
	files string
	// uses holds the files of its declaration, and of the objects that the declaration names.
	uses []string
	// tracks is the repository and the branch that its files are taken to be from.
	tracks string
	// unreadInputs names the values and variables that it goes without.
	unreadInputs []string
	chartCopy    chartCopy
	// isIgnored reports whether its source leaves a file out. It may be nil.
	isIgnored func(path string) bool

	// readsAnyFile is true if the user's command renders it.
	readsAnyFile bool

	rendered *rendering
	// followed is true if the releases that its chart declares are in the tree.
	followed bool
}

// owned is a written object with its release, and the key that it will have in the cluster.
type owned struct {
	object.Object
	key     object.Key
	release *release
}

// The ids of the releases that no object declares. A chart in a folder has its path after its id.
const (
	rootID  = "manifests"
	chartID = "chart"
	fluxID  = "Flux's own controllers"
)

func newTree(v side, at *place) *tree {
	return &tree{
		side: v, files: at, byID: map[string]*release{}, settings: map[object.Ref]object.Object{},
		readBy: map[string][]string{}, watchedBy: map[string][]string{}, manifestFiles: map[string]bool{},
	}
}

func (t *tree) add(rel *release) {
	t.releases, t.byID[rel.id] = append(t.releases, rel), rel
	if rel.parent != nil {
		rel.parent.children = append(rel.parent.children, rel)
	}
}

// index gives each written object its key.
func (t *tree) index(scopes object.Scopes) {
	t.byName, t.byNamespace = map[string][]*owned{}, map[string][]*owned{}
	for _, rel := range t.releases {
		rel.byKey = make(map[object.Key]*owned, len(rel.objects))
		for _, written := range rel.objects {
			o := &owned{written, scopes.Place(written, rel.namespace).Key(), rel}
			rel.owned, rel.byKey[o.key] = append(rel.owned, o), o
			name := strings.TrimPrefix(o.key.Namespace+"/"+o.key.Name, "/")
			t.byName[name] = append(t.byName[name], o)
			for _, namespace := range o.namespaces() {
				t.byNamespace[namespace] = append(t.byNamespace[namespace], o)
			}
		}
	}
}

// namespaces gives those whose pods may rely on the object.
func (o *owned) namespaces() []string {
	if o.key.Kind == "Namespace" {
		return []string{o.key.Name}
	}
	return append(subjectNamespaces(o.Object), o.key.Namespace)
}

func (rel *release) isChart() bool { return rel.deployed.Helm != nil || rel.deployed.Charts != nil }

func (rel *release) isEmpty() bool {
	return !rel.isChart() && len(rel.objects) == 0 && rel.deployed.Fault == nil
}

func (rel *release) isPart() bool { return rel.parent != nil && rel.parent.split == rel }

// isUnder reports whether rel is the other release, or is declared by it at any depth.
func (rel *release) isUnder(other *release) bool {
	return rel != nil && (rel == other || rel.parent.isUnder(other))
}

// withDescendants gives the release, and all that it declares.
func (rel *release) withDescendants() []*release {
	all := []*release{rel}
	for _, child := range rel.children {
		all = append(all, child.withDescendants()...)
	}
	return all
}

// needs gives the releases that rel's tool waits for before it installs rel.
func (t *tree) needs(rel *release) (needed []*release) {
	for _, awaited := range t.awaitedAbove(rel) {
		needed = append(needed, awaited.withDescendants()...)
	}
	return needed
}

// awaitedAbove gives what a release, and those that declare it, wait for. Each stands for all that it declares too.
func (t *tree) awaitedAbove(rel *release) (all []*release) {
	for waiter := rel; waiter != nil; waiter = waiter.parent {
		for _, awaited := range t.awaitedBy(waiter) {
			if !rel.isUnder(awaited) {
				all = append(all, awaited)
			}
		}
	}
	return all
}

func (t *tree) awaitedBy(rel *release) (awaited []*release) {
	for _, id := range rel.dependsOn {
		if t.byID[id] != nil {
			awaited = append(awaited, t.byID[id])
		}
	}
	isApplication := func(rel *release) bool { return strings.HasPrefix(rel.id, "Application ") }
	if !isApplication(rel) {
		return awaited
	}
	for _, other := range rel.parent.children {
		if other.wave < rel.wave && isApplication(other) && other.cluster == rel.cluster {
			awaited = append(awaited, other)
		}
	}
	return awaited
}

// deployed gives a release with some of its objects, and the settings that the scenario has for the whole tree.
func (t *tree) deployed(rel *release, name string, objects []object.Object) *source.Deployed {
	d := rel.deployed
	d.Pos, d.Name, d.Objects = rel.at, name, objects
	d.Settings = scenario.Settings{
		Namespace: rel.namespace, Images: t.Images, Load: t.Load, Patches: t.Patches, Certificates: t.Certificates,
	}
	return &d
}

// digestOf is the same for two versions of a release that install the same, with these of its objects.
func (t *tree) digestOf(rel *release, objects []*owned) string {
	d := t.deployed(rel, "", nil)
	d.Pos, d.Tool, d.Helm, d.Charts = input.Pos{}, "", nil, slices.Clone(rel.charts())
	for i, h := range d.Charts {
		d.Charts[i].Pos, d.Charts[i].Chart.Pos = input.Pos{}, input.Pos{}
		if isLocal(h) {
			d.Charts[i].Chart.Value = "" // its files stand for it
		}
	}
	objects = slices.SortedStableFunc(slices.Values(objects), func(a, b *owned) int { return a.key.Compare(b.key) })
	contents := make([]map[string]any, len(objects))
	for i, o := range objects {
		contents[i] = o.Content()
	}
	return digest(d, contents, rel.files, d.Fault == nil)
}

// wholeDigest is empty for a release that the tree lacks, or that installs nothing.
func (t *tree) wholeDigest(id string) string {
	rel := cmp.Or(t.byID[id], &release{})
	if rel.isEmpty() {
		return ""
	}
	return t.digestOf(rel, rel.owned)
}
