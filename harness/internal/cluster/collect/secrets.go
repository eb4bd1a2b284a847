package collect

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

var notHelms = metav1.ListOptions{FieldSelector: "type!=helm.sh/release.v1"}

// learnSecrets reads the Secrets so that their data can be kept out of the evidence.
func learnSecrets(ctx context.Context, client kubernetes.Interface) error {
	secrets, err := listInPages(ctx, client.CoreV1().Secrets("").List, notHelms)
	if err != nil {
		return fmt.Errorf("reading Secrets, to keep them out of the report: %w", err)
	}
	for _, s := range secrets.Items {
		for key, value := range s.Data {
			// These name things, and hiding them would hide those names everywhere.
			public := s.Type == corev1.SecretTypeServiceAccountToken && key == corev1.ServiceAccountNamespaceKey ||
				s.Type == corev1.SecretTypeBootstrapToken && key != "token-secret"
			if !public {
				secret.LearnSecretValue(key, value)
			}
		}
	}
	return nil
}

// readSecrets adds a keyed digest of each value. It leaves out those that Kubernetes and Helm keep for themselves.
func (r *InventoryReader) readSecrets(ctx context.Context, inventory *evidence.Inventory, declared []source.Declared) error {
	secrets, err := listInPages(ctx, r.Patient.CoreV1().Secrets("").List, notHelms)
	if err != nil {
		return skipForbidden(inventory, "Secret", err)
	}
	sources := map[evidence.Ref]map[string]evidence.SecretSource{}
	for _, d := range declared {
		sources[d.Ref()] = d.Sources
	}
	for _, s := range secrets.Items {
		if s.Type == corev1.SecretTypeServiceAccountToken || s.Type == corev1.SecretTypeBootstrapToken {
			continue
		}
		ref := evidence.Ref{Kind: "Secret", Namespace: s.Namespace, Name: s.Name}
		for _, key := range slices.Sorted(maps.Keys(s.Data)) {
			inventory.Secrets = append(inventory.Secrets, evidence.Secret{
				Ref: ref, Key: key, Digest: keyedDigest(r.digestKey, s.Data[key]),
				Shape: shapeOf(s.Data[key]), Source: sources[ref][key],
			})
		}
	}
	return nil
}

var token = regexp.MustCompile(`^[!-~]{1,256}\n?$`)

func shapeOf(value []byte) evidence.SecretShape {
	switch {
	case bytes.Contains(value, []byte("-----BEGIN ")):
		return evidence.PEM
	case token.Match(value):
		return evidence.Token
	}
	return evidence.Document
}
