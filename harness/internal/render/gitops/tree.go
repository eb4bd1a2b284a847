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
	files *place
	units []*unit
	byID  map[string]*unit
	// exists is false if the revision lacks the path.
	exists bool
	// unread is what could not be read, and flaws is what is wrong outside any one release.
	unread []unread
	flaws  []flaw
	// settings holds Flux's and Argo CD's own objects.
	settings map[object.Ref]object.Object
	secrets  [][]byte
	// remarks are notes that belong to no release.
	remarks []string

	// readBy holds the ids of the units that read each file or chart folder.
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

// unit is what a tool installs as one: a Helm release, an Application, or a Kustomization's own objects.
type unit struct {
	// id is the same at each revision, such as "HelmRelease traefik/traefik".
	id string
	// name is as it was declared. Other units may have the same.
	name      string
	at        input.Pos
	namespace string
	// parent declares it. It is nil for the root.
	parent   *unit
	children []*unit
	// dependsOn holds ids. Each stands for that unit and all that it declares.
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
	split *unit
	// chart and version are for people.
	chart, version string
	notes          []string

	// prunes is true if it deletes the objects and the units that it no longer has.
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
	// isIgnored reports whether its source leaves a file out. It may be nil.
	isIgnored func(path string) bool

	rendered *rendering
	// followed is true if the units that its chart declares are in the tree.
	followed bool
}

// owned is a written object with its unit, and the key that it will have in the cluster.
type owned struct {
	object.Object
	key  object.Key
	unit *unit
}

// The ids of the units that no object declares. A chart in a folder has its path after its id.
const (
	rootID  = "manifests"
	chartID = "chart"
	fluxID  = "Flux's own controllers"
)

func newTree(v side, at *place) *tree {
	return &tree{
		side: v, files: at, byID: map[string]*unit{}, settings: map[object.Ref]object.Object{},
		readBy: map[string][]string{}, watchedBy: map[string][]string{}, manifestFiles: map[string]bool{},
	}
}

func (t *tree) add(u *unit) {
	t.units, t.byID[u.id] = append(t.units, u), u
	if u.parent != nil {
		u.parent.children = append(u.parent.children, u)
	}
}

// index gives each written object its key.
func (t *tree) index(scopes object.Scopes) {
	t.byName, t.byNamespace = map[string][]*owned{}, map[string][]*owned{}
	for _, u := range t.units {
		u.byKey = make(map[object.Key]*owned, len(u.objects))
		for _, written := range u.objects {
			o := &owned{written, scopes.Place(written, u.namespace).Key(), u}
			u.owned, u.byKey[o.key] = append(u.owned, o), o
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

func (u *unit) isChart() bool { return u.deployed.Helm != nil || u.deployed.Charts != nil }

func (u *unit) isEmpty() bool { return !u.isChart() && len(u.objects) == 0 && u.deployed.Fault == nil }

func (u *unit) isPart() bool { return u.parent != nil && u.parent.split == u }

// isUnder reports whether u is the other unit, or is declared by it at any depth.
func (u *unit) isUnder(other *unit) bool {
	return u != nil && (u == other || u.parent.isUnder(other))
}

// withDescendants gives the unit, and all that it declares.
func (u *unit) withDescendants() []*unit {
	all := []*unit{u}
	for _, child := range u.children {
		all = append(all, child.withDescendants()...)
	}
	return all
}

// needs gives the units that u's tool waits for before it installs u.
func (t *tree) needs(u *unit) (needed []*unit) {
	for waiter := u; waiter != nil; waiter = waiter.parent {
		for _, group := range t.awaitedBy(waiter) {
			if !u.isUnder(group) {
				needed = append(needed, group.withDescendants()...)
			}
		}
	}
	return needed
}

func (t *tree) awaitedBy(u *unit) (awaited []*unit) {
	for _, id := range u.dependsOn {
		if t.byID[id] != nil {
			awaited = append(awaited, t.byID[id])
		}
	}
	isApplication := func(u *unit) bool { return strings.HasPrefix(u.id, "Application ") }
	if !isApplication(u) {
		return awaited
	}
	for _, other := range u.parent.children {
		if other.wave < u.wave && isApplication(other) && other.cluster == u.cluster {
			awaited = append(awaited, other)
		}
	}
	return awaited
}

// deployed gives a unit with some of its objects, and the settings that the scenario has for the whole tree.
func (t *tree) deployed(u *unit, name string, objects []object.Object) *source.Deployed {
	d := u.deployed
	d.Pos, d.Name, d.Objects = u.at, name, objects
	d.Settings = scenario.Settings{
		Namespace: u.namespace, Images: t.Images, Load: t.Load, Patches: t.Patches, Certificates: t.Certificates,
	}
	return &d
}

// digestOf is the same for two versions of a unit that install the same, with these of its objects.
func (t *tree) digestOf(u *unit, objects []*owned) string {
	d := t.deployed(u, "", nil)
	d.Pos, d.Tool, d.Helm, d.Charts = input.Pos{}, "", nil, slices.Clone(u.charts())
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
	return digest(d, contents, u.files, d.Fault == nil)
}

// wholeDigest is empty for a unit that the tree lacks, or that installs nothing.
func (t *tree) wholeDigest(id string) string {
	u := cmp.Or(t.byID[id], &unit{})
	if u.isEmpty() {
		return ""
	}
	return t.digestOf(u, u.owned)
}
