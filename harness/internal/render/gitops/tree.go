// Package gitops reads what Flux, Argo CD, kustomize or Helm would deploy from a repository, and turns it into a
// scenario's components. It compares revisions, and picks what a change needs in order to be rehearsed.
package gitops

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// tree is one path, at one revision.
type tree struct {
	Side
	files *place
	units []*unit
	byID  map[string]*unit
	// unread is what could not be read.
	unread []unread
	// exists: the revision has the path.
	exists bool
	// unused holds a digest of each file that nothing read, by its short name.
	unused map[string]string
	// spareValues holds the same of each file in a plain chart that may be values, and was not given as such.
	spareValues map[string]string
	// settings holds a digest of the spec of each of Flux's and Argo CD's own objects, by its id.
	settings map[string]string
	// ignoredFiles may hold objects, were not read, and are ignored by Git.
	ignoredFiles []string
	secrets      [][]byte
	// remarks are notes that belong to no release.
	remarks []string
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
	parent *unit
	// dependsOn holds ids. Each stands for that unit and all that it declares.
	dependsOn []string
	// wave orders it among the Applications of its parent.
	wave int
	// cluster is empty for the one that the tool runs in.
	cluster string

	// helm is nil unless Helm installs it.
	helm     *scenario.Helm
	deployed scenario.Deployed
	objects  []object.Object
	// chart and version are for people.
	chart, version string
	// tracks is the repository and the branch that its files are taken to be from.
	tracks string
	// files is a digest of the local files that it is rendered from.
	files string
	// split holds its objects of custom kinds, which must follow the releases that define them.
	split *unit
	// kept: its parent never prunes it. cascades: deleting it deletes what it installed.
	kept, cascades bool
	notes          []string

	rendered *rendering
}

// unread is a scenario.Unread, with what tells whether it changed.
type unread struct {
	scenario.Unread
	id, digest string
	owner      *unit
	// aspect tells it from others of the same object.
	aspect string
	// isOutside: it acts on the path from elsewhere, so it is compared only between two revisions that have that path.
	isOutside bool
	// isMoot: it would change nothing at this revision.
	isMoot bool
}

// The ids of the units that no object declares. A chart in a folder has its path after its id.
const (
	rootID  = "manifests"
	chartID = "chart"
)

func objectID(kind, namespace, name string) string { return kind + " " + path.Join(namespace, name) }

func idOf(o object.Object) string { return objectID(o.GetKind(), o.GetNamespace(), o.GetName()) }

func (u *unit) isChart() bool { return u.helm != nil || u.deployed.Charts != nil }

func (u *unit) isEmpty() bool { return !u.isChart() && len(u.objects) == 0 && u.deployed.Fault == nil }

func (u *unit) isPart() bool { return u.parent != nil && u.parent.split == u }

// isUnder reports whether u is the other unit, or is declared by it at any depth.
func (u *unit) isUnder(other *unit) bool {
	return u != nil && (u == other || u.parent.isUnder(other))
}

// namespaceOf is empty for an object that seems to belong to the whole cluster.
func (u *unit) namespaceOf(o object.Object) string {
	if isClusterWide(o) {
		return ""
	}
	return cmp.Or(o.GetNamespace(), u.namespace, "default")
}

// keyOf names an object as it will be in the cluster.
func (u *unit) keyOf(o object.Object) string {
	return o.GroupVersionKind().Group + "/" + objectID(o.GetKind(), u.namespaceOf(o), o.GetName())
}

var clusterWideKinds = []string{
	"Namespace", "PersistentVolume", "CustomResourceDefinition", "APIService", "CSIDriver", "FlowSchema",
	"PriorityLevelConfiguration",
}

// isClusterWide goes by the name of a custom kind, whose CRD may be in a chart that is never rendered.
func isClusterWide(o object.Object) bool {
	kind := o.GetKind()
	if slices.Contains(clusterWideKinds, kind) || o.GroupVersionKind().Group == admissionGroup {
		return true
	}
	return strings.HasPrefix(kind, "Cluster") && kind != "Cluster" || strings.HasSuffix(kind, "Class")
}

// needs gives the units that u's tool waits for before it installs u.
func (t *tree) needs(u *unit) (needed []*unit) {
	for waiter := u; waiter != nil; waiter = waiter.parent {
		for _, group := range t.units {
			if !waiter.waitsFor(group) || u.isUnder(group) {
				continue
			}
			for _, other := range t.units {
				if other.isUnder(group) {
					needed = append(needed, other)
				}
			}
		}
	}
	return needed
}

func (u *unit) waitsFor(other *unit) bool {
	isApplication := func(u *unit) bool { return strings.HasPrefix(u.id, "Application ") }
	earlierWave := isApplication(u) && isApplication(other) && u.parent == other.parent && u.cluster == other.cluster &&
		other.wave < u.wave
	return earlierWave || slices.Contains(u.dependsOn, other.id)
}

// component gives a unit with some of its objects, and the settings that the scenario has for the whole tree.
func (t *tree) component(u *unit, name string, objects []object.Object) scenario.Component {
	deployed := u.deployed
	for _, o := range objects {
		deployed.Objects = append(deployed.Objects, scenario.Document{Pos: o.From, Content: o.Object})
	}
	settings := scenario.Settings{
		Namespace: u.namespace, Images: t.Images, Load: t.Load, Patches: t.Patches, Certificates: t.Certificates,
	}
	return scenario.Component{Pos: u.at, Name: name, Helm: u.helm, Deployed: &deployed, Settings: settings}
}
