package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatKubernetesServes(t *testing.T) {
	for api, want := range map[string]string{
		"1.31 apps/v1 Deployment":                                    "",
		"1.31 apiextensions.k8s.io/v1 CustomResourceDefinition":      "",
		"1.31 example.test/v1beta1 Deployment":                       "",
		"1.31 scheduling.x-k8s.io/v1alpha1 PodGroup":                 "",
		"v1.31.4 flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema":    "",
		"1.32 flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema":       "it was removed in 1.32; use flowcontrol.apiserver.k8s.io/v1",
		"1.31 rbac.authorization.k8s.io/v1beta1 Role":                "it was removed in 1.22; use rbac.authorization.k8s.io/v1",
		"1.31 extensions/v1beta1 Ingress":                            "it was removed in 1.22; use networking.k8s.io/v1",
		"1.31 autoscaling/v2beta2 HorizontalPodAutoscaler":           "it was removed in 1.26; use autoscaling/v2",
		"1.31 policy/v1beta1 PodSecurityPolicy":                      "it was removed in 1.25",
		"1.31 apiextensions.k8s.io/v1beta1 CustomResourceDefinition": "it was removed in 1.22; use apiextensions.k8s.io/v1",
		"1.33 resource.k8s.io/v1 DeviceClass":                        "it is new in 1.34",
		"1.34 resource.k8s.io/v1 DeviceClass":                        "",
		"1.31 networking.k8s.io/v1beta1 ServiceCIDR":                 "it is off unless kind's runtimeConfig turns it on",
		"1.31 resource.k8s.io/v1alpha3 DeviceClass":                  "it is off unless kind's runtimeConfig turns it on",
		"1.31 v1 Deployment":                                         "there is no such API; use apps/v1",
		"1.31 rbac/v1 Role":                                          "there is no such API; use rbac.authorization.k8s.io/v1",
		"1.31 networking.k8.io/v1 Ingress":                           "there is no such API; use networking.k8s.io/v1",
		"1.99 apps/v2 Deployment":                                    "",
	} {
		words, reason := strings.Fields(api), ""
		if err := (Kubernetes{Version: words[0]}).CheckServed(words[1], words[2]); err != nil {
			_, reason, _ = strings.Cut(err.Error(), ": ")
		}
		assert.Equal(t, want, reason, api)
	}
	optedIn := Kubernetes{Version: "1.31", OptIn: true}
	assert.True(t, optedIn.Serves("networking.k8s.io/v1beta1", "ServiceCIDR"))
	assert.True(t, optedIn.Serves("resource.k8s.io/v1alpha3", "DeviceClass"))
	assert.False(t, optedIn.Serves("batch/v1beta1", "CronJob"))
}

func TestCapabilitiesHoldOnlyWhatIsServed(t *testing.T) {
	apis := Kubernetes{Version: "1.31"}.apis()
	assert.Subset(t, apis, []string{"v1", "policy/v1/PodDisruptionBudget", "apiregistration.k8s.io/v1", "autoscaling/v2"})
	for _, gone := range []string{"policy/v1beta1", "extensions/v1beta1", "networking.k8s.io/v1beta1", "resource.k8s.io/v1"} {
		assert.NotContains(t, apis, gone)
	}
}
