package gitops

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const (
	// standIn is the value of each key of a Secret that cannot be read. Reports hide it, so it is no ordinary word.
	standIn = "rehearse-stand-in"

	giveSecret = "give test values in a Secret of the same name, under overlay in the scenario that init --base writes"
	renderIt   = "render it with its own tool at both revisions, and rehearse the output as manifests"
)

// IsStandIn reports whether a Secret's value is ours, in the place of one that cannot be read.
func IsStandIn(value []byte) bool { return string(value) == standIn }

// elsewhereError is a source that is not in this repository. It is no fault of the tree.
type elsewhereError struct {
	where, advice string
	// source changes when what it points to does.
	source string
}

func (e elsewhereError) Error() string { return "it comes from " + e.where }

// cannotRead records an object whose effect is not known. sum must change when that effect could.
func (r *reader) cannotRead(owner *unit, o object.Object, what, advice, sum string) {
	r.unread = append(r.unread, unread{
		Unread: scenario.Unread{Pos: o.From, Name: o.GetName(), What: what, Advice: advice},
		id:     idOf(o), digest: sum, owner: owner,
	})
}

// generators make releases in ways that only their own controllers know.
var generators = map[string]string{
	"ApplicationSet.argoproj.io": "write its Applications to a file with argocd appset generate, and rehearse that",
	"ResourceSet.fluxcd.controlplane.io": "write its objects to a file with flux-operator build resourceset, " +
		"and rehearse that",
	"HelmChart.helm.cattle.io":       "name its chart under helm in a scenario",
	"HelmChartConfig.helm.cattle.io": "name its chart under helm in a scenario",
	"HelmRelease.helm.fluxcd.io":     "name its chart under helm in a scenario",
}

// screen records an object that cannot be read. It gives a stand-in for a Secret, and false for any other.
func (r *reader) screen(owner *unit, o object.Object) (object.Object, bool) {
	kind := o.GroupVersionKind().GroupKind().String()
	if advice, ok := generators[kind]; ok {
		r.cannotRead(owner, o, idOf(o)+" is not expanded", advice, digest(o.Object["spec"], r.watch(r.pathsIn(o)...)))
		return o, false
	}
	name, keys, why := o.GetName(), []string(nil), ""
	secretType, _, _ := unstructured.NestedString(o.Object, "spec", "template", "type")
	switch {
	case kind == "SealedSecret.bitnami.com":
		keys, why = keysAt(o, "spec", "encryptedData"), "is encrypted"
	case kind == "ExternalSecret.external-secrets.io":
		target, _, _ := unstructured.NestedString(o.Object, "spec", "target", "name")
		name, keys, why = cmp.Or(target, name), externalKeys(o), "is filled from a store outside the cluster"
		secretType, _, _ = unstructured.NestedString(o.Object, "spec", "target", "template", "type")
	case !isEncrypted(o):
		return o, true
	case kind == "Secret":
		keys, why = slices.Concat(keysAt(o, "data"), keysAt(o, "stringData")), "is encrypted"
		secretType, _, _ = unstructured.NestedString(o.Object, "type")
	default:
		r.cannotRead(owner, o, idOf(o)+" is encrypted", "give a copy with test values under overlay in a scenario", digest(o.Object))
		return o, false
	}
	secret := standInSecret(o, name, secretType, keys)
	if slices.ContainsFunc(r.overlay, func(given object.Object) bool { return object.SameName(given, secret) }) {
		r.cannotRead(nil, o, idOf(o)+" is replaced by the scenario's overlay", "keep the overlay in step with it", digest(o.Object))
		return o, false
	}
	r.cannotRead(owner, o, idOf(o)+" "+why, "a stand-in with the same keys is used; "+giveSecret, digest(o.Object))
	r.encrypted[objectID("Secret", owner.namespaceOf(o), name)] = true
	return secret, true
}

var encryptedValue = []byte("ENC[AES256_GCM,")

func isEncrypted(o object.Object) bool {
	_, bySOPS := o.Object["sops"].(map[string]any)
	// A secretGenerator may have packed an encrypted file.
	return bySOPS || slices.ContainsFunc(object.SecretValues([]object.Object{o}), func(value []byte) bool {
		return bytes.Contains(value, encryptedValue)
	})
}

func keysAt(o object.Object, path ...string) []string {
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	values, _ := field.(map[string]any)
	return slices.Sorted(maps.Keys(values))
}

func externalKeys(o object.Object) []string {
	keys := keysAt(o, "spec", "target", "template", "data")
	for _, entry := range object.Maps(o.Object, "spec", "data") {
		if key, ok := entry["secretKey"].(string); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

func standInSecret(o object.Object, name, secretType string, keys []string) object.Object {
	values := map[string]any{}
	for _, key := range keys {
		values[key] = standIn
		if key == ".dockerconfigjson" { // the API server parses it
			values[key] = `{"auths": {}}`
		}
	}
	secret := object.Object{From: o.From, Unstructured: &unstructured.Unstructured{
		Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": values},
	}}
	if strings.HasPrefix(secretType, "kubernetes.io/") && len(keys) > 0 {
		secret.Object["type"] = secretType
	}
	secret.SetName(name)
	secret.SetNamespace(o.GetNamespace())
	return secret
}

var (
	// fixedStart is a path up to its first wildcard or variable.
	fixedStart    = regexp.MustCompile(`^[^*?\[{<]*`)
	generatedPath = regexp.MustCompile(`^\{\{-?\s*\.?path(\.path)?\s*-?\}\}`)
)

// pathsIn gives the files and folders that a generator's fields may name.
func (r *reader) pathsIn(o object.Object) (paths []string) {
	var patterns []string
	eachString(o.Object["spec"], "", func(field, text string) {
		if strings.HasSuffix(strings.ToLower(field), "path") || field == "valueFiles" && strings.HasPrefix(text, "$") {
			patterns = append(patterns, valuesRef.ReplaceAllString(text, ""))
		}
	})
	for _, pattern := range patterns {
		start := fixedStart.FindString(pattern)
		// The generator's own pattern covers {{path}}. Any other variable at the start may name any folder.
		if generatedPath.MatchString(pattern) && len(patterns) > 1 {
			continue
		}
		if start != pattern {
			start, _ = filepath.Split(start)
		}
		if path, err := r.locate(start); err == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (r *reader) helmfile(owner *unit, path string) {
	dir := filepath.Dir(path)
	r.claim(owner, path)
	r.unread = append(r.unread, unread{
		Unread: scenario.Unread{
			Pos: r.labelled(input.Pos{File: path}), Name: "helmfile", What: "a helmfile is not run",
			Advice: "render it with helmfile template at both revisions, and rehearse the output as manifests",
		},
		id: "helmfile " + strings.TrimPrefix(path, r.path), digest: r.watch(dir), owner: owner,
	})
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
