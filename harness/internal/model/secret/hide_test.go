package secret

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func inSecret(t testing.TB, values ...string) {
	t.Cleanup(Forget)
	for _, value := range values {
		LearnSecretValue("a", []byte(value))
	}
}

func learnOnly(t *testing.T, text string) {
	Forget()
	t.Cleanup(Forget)
	var root yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(text), &root), text)
	LearnYAML(&root)
}

func TestACredentialIsHiddenEverywhere(t *testing.T) {
	for _, text := range []string{
		`auth: {password: hunter-22}`, `env: [{name: DB_PASSWORD, value: hunter-22}]`, `args: [--db-password, hunter-22]`,
		`args: [--api-token=hunter-22]`, `command: [sh, -c, "migrate --password hunter-22 up"]`,
		`command: [sh, -c, "curl -u me:hunter-22 db"]`, `url: "https://me:hunter-22@git.test/a"`,
		`repoURL: "me:hunter-22@registry.test/a"`, `config: "[db]\npassword = hunter-22"`, `password: {value: hunter-22}`,
		`extraObjects: [{kind: Secret, data: {password: aHVudGVyLTIy, empty: }}]`, `{password:hunter-22}`,
		`secretGenerator: [{literals: [token=hunter-22]}]`, `parameters: [{name: auth.password, value: hunter-22}]`,
		`patch: "- {op: add, path: /spec/password, value: hunter-22}"`, `{a: &a hunter-22, password: *a}`,
	} {
		learnOnly(t, text)
		assert.Equal(t, "web-[redacted]", Hide("web-hunter-22"), text)
	}
}

func TestNamesAndOrdinaryWordsStay(t *testing.T) {
	learnOnly(t, `
- {kind: Secret, metadata: {name: web-tls}, stringData: {user: postgres, level: warning, mode: current, env: production}}
- {kind: EC2NodeClass, metadata: {name: postgres}, kinds: [EC2NodeClass]}
- {password: password, dbPassword: postgres, secret: web-tls, token: "${API_TOKEN}", versions: {auth: 1.20.3}}
- {secretKey: DB_PASSWORD, data: {DB_PASSWORD: ""}, script: "echo the password authentication failed"}
- {kind: Secret, stringData: {password: rehearse-stand-in-0a1b2c}}
- {args: [--tls-key, /certs/tls.key]}`)
	LearnPath("clusters/production/web.yaml")
	const message = `clusters/production/web.yaml: Secret web-tls of postgres has no DB_PASSWORD; EC2NodeClass, ${API_TOKEN}, ` +
		`password authentication, concurrently, warnings, Bearer authentication, /certs/tls.key, rehearse-stand-in-0a1b2c`
	assert.Equal(t, message, HideQuoted(message))
	assert.Equal(t, "warning: 1.20.3", Hide("warning: 1.20.3"))
	assert.Equal(t, "level [redacted]", HideQuoted("level warning"))
}

func TestAPasswordThatNamesANamespaceSpoilsNoName(t *testing.T) {
	learnOnly(t, `{kind: Secret, metadata: {name: a, namespace: my-shop}, stringData: {password: my-shop}}`)
	assert.Equal(t, "Role my-shop/my-shop-web", Hide("Role my-shop/my-shop-web"))
}

func TestTheNameOfAnEntryInAStoreSpoilsNoLongerName(t *testing.T) {
	learnOnly(t, `
- {kind: ExternalSecret, metadata: {name: runner, namespace: build-runner-system}, spec: {dataFrom: [{extract: {key: build-runner}}]}}
- {password: hunter-22, metadata: {name: web-hunter-22}}`)
	assert.Equal(t, "build-runner-system/runner", HideQuoted("build-runner-system/runner"))
	assert.Equal(t, "[redacted]-2, web-[redacted]", HideQuoted("build-runner-2, web-hunter-22"))
}

func TestAPartOfAPasswordIsHiddenToo(t *testing.T) {
	learnOnly(t, `password: "correct,Horse42/battery"`)
	assert.Equal(t, `key "[redacted]"; [redacted]...; correct`, HideQuoted(`key "horse42"; correct,Hor...; correct`))
}

func TestAnAuditLogStaysJSON(t *testing.T) {
	inSecret(t, `a","b":"c`, "hunter22", "requestURI", "1234567")
	const event = `{"a":"a","b":"c","n":1234567,"requestURI":"/exec?c=%s","objectRef":{"name":"hunter22"}}` + "\n"
	hidden := HideInAuditLog(fmt.Sprintf(event, "hunter22"))
	assert.Equal(t, fmt.Sprintf(event, Redacted), hidden)
	assert.True(t, json.Valid([]byte(hidden)))
}

func TestALibrarysErrorLosesItsInput(t *testing.T) {
	for message, want := range map[string]string{
		"yaml: cannot decode !!str `pw` as a !!int":               "yaml: cannot decode !!str as a !!int",
		"line 3: cannot unmarshal !!str `pw` into int":            "line 3: cannot unmarshal !!str into int",
		`parse "https://a:pw/": invalid port ":pw" after host`:    "parse [redacted]: invalid port [redacted] after host",
		`- at '/a': 'p\'w' does not match pattern '^a$'`:          "- at '/a': the value does not match pattern '^a$'",
		`- at '/a': 'pw' is not valid email: pw has no @`:         "- at '/a': the value is not valid email",
		`at <.Values.a>: range can't iterate over pw`:             "at <.Values.a>: range can't iterate over [redacted]",
		`data[a]: Invalid value: "p\": w": must be base64`:        "data[a]: Invalid value: [redacted]: must be base64",
		`spec: Invalid value: {"env":[{"a":"p}w"}]}: immutable`:   "spec: Invalid value: [redacted]: immutable",
		`spec: Invalid value: core.Pod{Env:[]A{"pw"}}: immutable`: "spec: Invalid value: [redacted]: immutable",
		`.a: expected string, got &value.valueUnstructured{V:12}`: ".a: expected string, got [redacted]",
		`bad map[string]interface {}{"a":"pw"}, sorry`:            "bad [redacted], sorry",
	} {
		assert.Equal(t, want, WithoutInput(message))
		assert.Equal(t, want, WithoutInput(want))
	}
	for _, message := range []string{
		"spec.replicas: Invalid value: -1: must be positive", `status.storedVersions[0]: Invalid value: "v1beta1": missing`,
		"cannot unmarshal string into Go struct field A.b of type map[string]string",
		"cannot unmarshal string into Go value of type map[string]interface {}",
	} {
		assert.Equal(t, message, WithoutInput(message))
	}
}

func TestHideQuoted(t *testing.T) {
	inSecret(t, "hunter22", "hunter22-longer", `say "when"`, "first line\nsecond line\n", "true")
	for text, want := range map[string]string{
		"a hunter22 b": "a [redacted] b", "hunter22-longer": "[redacted]", "aHVudGVyMjI=": "[redacted]", `"say \"when\""`: `"[redacted]"`,
		"got second line": "got [redacted]", "true": "true",
		"Authorization: Bearer abcdef.0123456789":  "Authorization: Bearer [redacted]",
		"token eyJhbGciOiJSUzI1.eyJhdWQiOlsi.c2ln": "token [redacted]",
		"postgres://me:pw@db/x":                    "postgres://[redacted]@db/x",
	} {
		assert.Equal(t, want, HideQuoted(text))
	}
}

func TestOverlappingSecretsAreHiddenOnceAndForAll(t *testing.T) {
	inSecret(t, "one-two-", "two-three", "redact")
	assert.Equal(t, "a [redacted] b", HideQuoted(HideQuoted("a one-two-three b")))
}

func TestHidingSpoilsNoRule(t *testing.T) {
	inSecret(t, "postgres", "clusters", "current", "Deletion")
	for _, text := range []string{
		`is attempting to grant RBAC permissions not currently held:` + "\n" +
			`{APIGroups:["postgresql.cnpg.io"], Resources:["clusters" "clusters/status"], ResourceNames:["postgres"], Verbs:["get"]}`,
		`clusters.postgresql.cnpg.io "postgres" is forbidden: User "system:serviceaccount:postgres:postgres" ` +
			`cannot get resource "clusters" in API group "postgresql.cnpg.io" in the namespace "postgres"`,
		`cannot set blockOwnerDeletion if`,
	} {
		for _, written := range []string{text, fmt.Sprintf("%q", text)} {
			assert.Equal(t, "as [redacted]: "+written+" [redacted]", HideQuoted("as postgres: "+written+" postgres"))
		}
	}
	const object = `"objectRef":{"resource":"clusters","apiGroup":"postgresql.cnpg.io"}`
	assert.Equal(t, `"/exec?command=[redacted]",`+object, HideQuoted(`"/exec?command=postgres",`+object))
}

func BenchmarkHideQuoted(b *testing.B) {
	for i := range 2000 {
		inSecret(b, fmt.Sprintf("%x-password", i*7919*7919))
	}
	log := strings.Repeat(`2026-01-01T10:00:00Z {"msg":"GET \"/a?b=c%20d&amp;e\" was refused","level":"info"}`+"\n", 10000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		HideQuoted(log)
	}
}
