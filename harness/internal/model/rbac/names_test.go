package rbac

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARuleNamesOnlyWhatWillBeThereNextTime(t *testing.T) {
	for _, name := range []string{
		"0b9f6d1e-7c42-4a3b-9d55-2f1e8c6a7b90", "pvc-0b9f6d1e-7c42-4a3b-9d55-2f1e8c6a7b90", "web-7d4b9c8f6d-x2k9p",
		"config-g9df72cd5b", "settings-hfmtbkgcdm", "build-e330ffa", "backup-29012345", "sh.helm.release.v1.web.v3",
		"apiserver-07a5ea9b9b072c4a5f3d1c3702", "apiserver-c7uylvfxlbqccnk6myfkwetzze", "sha256:9F86D081884C7D65",
	} {
		assert.Empty(t, Call{Verb: "get", Resource: "configmaps", Name: name}.Rule().ResourceNames, name)
	}
	for _, name := range []string{
		"kube-root-ca.crt", "cert-manager-controller", "web-0", "k8s-app", "oauth2-proxy", "route53", "log4j2", "x509-certs",
		"defaced", "cilium-operator-resource-lock", "80807133.tutorial.kubebuilder.io", "v1beta1.metrics.k8s.io", "s3-credentials",
	} {
		assert.Equal(t, []string{name}, Call{Verb: "get", Resource: "configmaps", Name: name}.Rule().ResourceNames, name)
	}
}

func TestARuleToActAsAnotherKeepsItsName(t *testing.T) {
	for _, call := range []Call{
		{Verb: "create", Resource: "serviceaccounts", Subresource: "token", Name: "builder"},
		{Verb: "create", Resource: "serviceaccounts", Subresource: "token", Name: "job-0b9f6d1e"},
		{Verb: "create", Resource: "pods", Subresource: "exec", Name: "db-0"},
		{Verb: "impersonate", Resource: "users", Name: "0b9f6d1e-7c42-4a3b-9d55-2f1e8c6a7b90"},
		{Verb: "bind", Group: "rbac.authorization.k8s.io", Resource: "clusterroles", Name: "role-0b9f6d1e"},
	} {
		assert.Equal(t, []string{call.Name}, call.Rule().ResourceNames, call)
		assert.Empty(t, Caution(call.Rule()))
	}
	assert.Empty(t, Call{Verb: "create", Resource: "pods", Name: "db-0"}.Rule().ResourceNames)
	assert.Contains(t, Suggest(Call{Verb: "create", Resource: "serviceaccounts", Subresource: "token"}.Rule()),
		"# this gives the token of every service account")
}
