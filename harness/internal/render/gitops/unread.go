package gitops

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

const (
	giveSecret = "give test values in a Secret of the same name, under overlay in the scenario that init --base writes"
	renderIt   = "rehearse its folder on its own, with --render and the command that prints its manifests"
)

// unread is an Unread, with what tells whether it changed.
type unread struct {
	Unread
	// id is that of its object, and field tells it from others of the same object.
	id, field string
	// digest changes when its effect could.
	digest string
	// parts are digests too. A new one is a change, and the loss of one is not.
	parts []string
	owner *release
	// files are the files and folders that it is made from.
	files []string
	// mayRead reports whether it may be made from some other file too. It is nil if its declaration shows that it is not.
	mayRead func(file string) bool
	// isOutside is true if it acts on the path from elsewhere. It is compared only between revisions that have the path.
	isOutside bool
	// noEffect is true if it would leave every object as it is, at this revision.
	noEffect bool
}

func anyFile(string) bool { return true }

// elsewhereError is a source that is not in this repository. It is no fault of the tree.
type elsewhereError struct {
	where, advice string
	// source changes when what it points to does.
	source string
	// mayRead is as in unread.
	mayRead func(file string) bool
}

func (e elsewhereError) Error() string { return "it comes from " + e.where }

// cannotRead records something in an object whose effect is not known. Its name and id are the object's by default.
func (r *reader) cannotRead(o object.Object, u unread) {
	u.Pos, u.Name, u.id = o.From, cmp.Or(u.Name, o.GetName()), cmp.Or(u.id, o.String())
	u.files = append(u.files, r.fileOf(o.From))
	r.unread = append(r.unread, u)
}

// madeFrom gives an unread that changes with the files at the paths.
func (r *reader) madeFrom(owner *release, paths ...string) unread {
	u := unread{owner: owner}
	for _, path := range paths {
		h := r.files.hashFilesAndReferences(path)
		u.digest, u.files = u.digest+h.digest, append(u.files, h.paths...)
	}
	return u
}

func (r *reader) nameOverlaid(o object.Object) {
	r.cannotRead(o, unread{field: "overlay", digest: digest(o.Object), Unread: Unread{
		What: o.String() + " is replaced by the scenario's overlay", Advice: "keep the overlay in step with it",
	}})
}

// generators make releases in ways that only their own controllers know.
var generators = map[string]string{
	"HelmChart.helm.cattle.io":       "name its chart under helm in a scenario",
	"HelmChartConfig.helm.cattle.io": "name its chart under helm in a scenario",
	"HelmRelease.helm.fluxcd.io":     "name its chart under helm in a scenario",
}

// replaceUnreadable records an object that cannot be read. It gives a stand-in for a Secret, and false for any other.
func (r *reader) replaceUnreadable(owner *release, o object.Object) (object.Object, bool) {
	kind := o.GroupVersionKind().GroupKind().String()
	if advice, ok := generators[kind]; ok {
		u := r.madeFrom(owner, r.pathsIn(o)...)
		u.What, u.Advice, u.digest = o.String()+" is not expanded", advice, u.digest+digest(o.Object["spec"])
		r.cannotRead(o, u)
		r.hasInstallers = true
		return o, false
	}
	name, keys, why := o.GetName(), []string(nil), ""
	secretType := o.Text("spec.template.type")
	switch {
	case kind == sealedSecretKind:
		keys, why = keysAt(o, "spec", "encryptedData"), "is encrypted"
	case kind == externalSecretKind:
		name, keys, why = cmp.Or(o.Text("spec.target.name"), name), externalKeys(o), "is filled from a store outside the cluster"
		secretType = o.Text("spec.target.template.type")
	case !isEncrypted(o):
		return o, true
	case kind == "Secret":
		keys, why = slices.Concat(keysAt(o, "data"), keysAt(o, "stringData")), "is encrypted"
		secretType = o.Text("type")
	default:
		r.cannotRead(o, unread{owner: owner, digest: digest(o.Object), Unread: Unread{
			What: o.String() + " is encrypted", Advice: "give a copy with test values under overlay in a scenario",
		}})
		return o, false
	}
	if kind != "Secret" {
		r.external = append(r.external, object.Scopes(nil).Place(o, owner.namespace))
	}
	secret := standInSecret(o, name, secretType, keys)
	if slices.ContainsFunc(r.overlay, func(given object.Object) bool { return object.SameName(given, secret) }) {
		r.nameOverlaid(o)
		return o, false
	}
	u := unread{owner: owner, digest: digest(o.Object), Unread: Unread{
		What: o.String() + " " + why, Advice: "a stand-in with the same keys is used; " + giveSecret,
	}}
	if kind == externalSecretKind {
		u.digest, u.parts = "", fetchedBy(o)
	}
	r.cannotRead(o, u)
	r.hasUnreadCluster = r.hasUnreadCluster || isForCluster(o)
	r.encrypted[object.Scopes(nil).Place(secret, owner.namespace).Ref()] = true
	return secret, true
}

var (
	// fixedStart is a path up to its first wildcard or variable.
	fixedStart    = regexp.MustCompile(`^[^*?\[{<]*`)
	generatedPath = regexp.MustCompile(`^\{\{-?\s*\.?path(\.path)?\s*-?\}\}`)
)

// fixedFolder gives a path, or the folder that holds all that it matches if it is a pattern.
func fixedFolder(pattern string) string {
	start := fixedStart.FindString(pattern)
	if start != pattern {
		return filepath.Dir(start)
	}
	return start
}

// pathsIn gives the files and folders that a generator's fields may name.
func (r *reader) pathsIn(o object.Object) (paths []string) {
	var patterns []string
	eachString(o.Object["spec"], "", func(field, text string) {
		if strings.HasSuffix(strings.ToLower(field), "path") || field == "valueFiles" && strings.HasPrefix(text, "$") {
			patterns = append(patterns, valuesRef.ReplaceAllString(text, ""))
		}
	})
	for _, pattern := range patterns {
		// The generator's own pattern covers {{path}}. Any other variable at the start may name any folder.
		if generatedPath.MatchString(pattern) && len(patterns) > 1 {
			continue
		}
		if path, err := r.files.locate(fixedFolder(pattern)); err == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (r *reader) helmfile(owner *release, path string) {
	r.claim(owner, path)
	u := r.madeFrom(owner, filepath.Dir(path))
	u.id, u.mayRead, u.Unread = "helmfile "+strings.TrimPrefix(path, r.files.path), anyFile, Unread{
		Pos: r.position(input.Pos{File: path}), Name: "helmfile", What: "a helmfile is not run",
		Advice: "give the command that prints its manifests, as with --render 'helmfile template --include-crds'",
	}
	r.unread = append(r.unread, u)
}

// eachString visits the strings in free-form data, each with the name of its field.
func eachString(value any, field string, visit func(field, text string)) {
	switch value := value.(type) {
	case string:
		visit(field, value)
	case []any:
		for _, item := range value {
			eachString(item, field, visit)
		}
	case map[string]any:
		for key, item := range value {
			eachString(item, key, visit)
		}
	}
}
