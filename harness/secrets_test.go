package harness

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestCheckQuotesATerminationMessageOnlyWithTheSecrets(t *testing.T) {
	for _, mayRead := range []bool{true, false} {
		inUse(t, fake.Deployment("app", "app", 1), func(t *testing.T, cluster *fake.Cluster) {
			cluster.SetProgram("app", fake.Program{Crashes: fake.Always, TerminationMessage: "its last words"})
			cluster.Intercept(func(r fake.Request) error {
				if r.Resource == "secrets" && !mayRead {
					return apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("no"))
				}
				return nil
			})
			time.Sleep(time.Minute)
			result := Check(t.Context(), cluster.RESTConfig(), briefly)
			requireResult(t, result, Fail, "failing unhealthy crashing")
			assert.Contains(t, fmt.Sprint(result), "exited with 1")
			if mayRead {
				assert.Contains(t, fmt.Sprint(result), "its last words")
			} else {
				assert.NotContains(t, fmt.Sprint(result), "its last words")
			}
		})
	}
}
