package collect

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// learnSecrets reads the Secrets so that their data can be kept out of the evidence.
func learnSecrets(ctx context.Context, client kubernetes.Interface, scrubber *evidence.Scrubber) error {
	secrets, err := client.CoreV1().Secrets("").List(ctx, metav1.ListOptions{FieldSelector: "type!=helm.sh/release.v1"})
	if err != nil {
		return fmt.Errorf("reading Secrets, to keep them out of the report: %w", err)
	}
	for _, secret := range secrets.Items {
		for key, value := range secret.Data {
			// These name things, and hiding them would hide those names everywhere.
			public := secret.Type == corev1.SecretTypeServiceAccountToken && key == corev1.ServiceAccountNamespaceKey ||
				secret.Type == corev1.SecretTypeBootstrapToken && key != "token-secret"
			if !public {
				scrubber.Learn(value)
			}
		}
	}
	return nil
}
