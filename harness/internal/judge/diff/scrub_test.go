package diff

import (
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoFormatShowsASecretsValue(t *testing.T) {
	const credential, inFile, plain = "hunter2hunter2", "correct-horse", "some-region"
	const stored = `{apiVersion: v1, kind: Secret, metadata: {name: login}, immutable: true,
  stringData: {password: hunter2hunter2, zone: some-region, config.yaml: "db:\n  password: correct-horse\n"}}`
	const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r},
  rules: [{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: [hunter2hunter2]}]}`
	leaky := edit(deployment, "app: web", "app: hunter2hunter2, zone: some-region, db: correct-horse")
	leaky = edit(leaky, "web:1", "web:correct-horse")
	step := charts(t,
		docs(edit(stored, credential, "the-old-password"), deployment, edit(claim, "name: data", "name: the-old-password")),
		docs(stored, leaky, role))
	assert.Equal(t, "failing lost/deleted PersistentVolumeClaim default/[redacted]; failing upgrade-failed/immutable Deployment default/web; "+
		"warning upgrade-failed/immutable Secret default/login", brief(step))

	report := &Report{Steps: []Step{step}}
	asJSON, err := json.Marshal(report)
	require.NoError(t, err)
	for _, output := range []string{string(asJSON)} {
		assert.Contains(t, output, "data.password")
		for _, value := range []string{credential, inFile, plain, "the-old-password"} {
			assert.NotContains(t, output, value)
			assert.NotContains(t, output, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
}

func TestAUserNameInASecretHidesNoObjectOrImage(t *testing.T) {
	const login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: postgres}}"
	step := charts(t, login, docs(login, edit(deployment, "web", "postgres")))
	assert.Equal(t, []string{"Deployment default/postgres"}, step.Objects.Added)
	assert.Equal(t, "old.test/postgres:1", step.Images[0].To)
}
