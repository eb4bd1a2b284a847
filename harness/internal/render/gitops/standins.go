package gitops

import (
	"bytes"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/fit"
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
	secret := fit.Secret(o.GetNamespace(), name, secretType, keys)
	secret.From = o.From
	return secret
}

func standInFor(variable string) string { return fit.Value(variable) }
