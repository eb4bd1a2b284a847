package gitops

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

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
		values[key] = standInFor(name, key)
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

// standInFor differs for each value, so that a switch from one to another shows.
func standInFor(names ...string) string { return standIn + "-" + digest(names)[:6] }
