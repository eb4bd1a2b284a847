package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFilesOfVarsMergeKeepTheirOrderAndReferToEachOther(t *testing.T) {
	t.Chdir(t.TempDir())
	const role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: app, annotations: {a: '{{ alert }}'}}\n"
	write(t, "old.j2", role)
	write(t, "new.j2", role+"rules: [{apiGroups: [''], resources: ['{{ resource }}'], verbs: ['{{ m.verb }}']}]")
	write(t, "a.yaml", "resource: '{{ m | first }}'\nm: {secrets: 1, configmaps: 2, verb: get}\nalert: '{{ $labels.pod }}'")
	write(t, "b.yaml", "m: {verb: '{{ given }}'}")
	_, out, problems := rehearse(t, "rbac", "diff", "old.j2", "new.j2", "--vars=a.yaml", "--vars=b.yaml", "--set=given=watch")
	assert.Empty(t, problems)
	assert.Regexp(t, `watch.*secrets|secrets.*watch`, out)
}
