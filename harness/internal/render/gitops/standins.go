package gitops

import (
	"bytes"
	"maps"
	"slices"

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
	return slices.Sorted(maps.Keys(object.MapAt(o.Object, path...)))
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
