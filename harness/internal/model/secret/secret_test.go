package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMayBe(t *testing.T) {
	for _, setting := range []string{
		"password=a", "postgresql.auth.postgresPassword=postgres", "DB_PASS=x", "api-key=1234", "apikey=abc", "tls.key=abc",
		"github.token=abc", "clientSecret=abc", "env.AWS_SECRET_ACCESS_KEY=abc", "secrets.stripe=abc", "tokens[0]=abc",
		"credentials.cloud=abc", "sentry.dsn=abc", "auth=abc", "slack.webhookUrl=https://chat.test/a", "password2=abc",
		"url=postgres://app:pw@db/app", "args[1]=--password=abc", "config=user: a\npassword: b", "note=Zx81kPq02mNv",
		"repo=https://0123456789abcdefgh@git.test/a", "url=https://a.test/?access_token=abc", "header=Bearer abc",
		"x=0123456789abcdef0123456789abcdef", "x=-----BEGIN EC PRIVATE KEY-----", "name=ghp_" + strings.Repeat("a", 36),
	} {
		path, value, _ := strings.Cut(setting, "=")
		assert.True(t, MayBe(path, value), setting)
	}
	for _, setting := range []string{
		"password=", "auth.enabled=true", "createSecret=false", "auth.existingSecret=db", "tls.secretName=tls",
		"imagePullSecrets[0].name=pull", "imagePullSecrets[0]=pull", "tolerations[0].key=gpu", "secretKeyRef.key=password",
		"topologyKey=kubernetes.io/hostname", "auth.secretKeys.adminPasswordKey=admin", "tokenTTL=1h", "passwordFile=/etc/pw",
		"external-secrets.logFormat=json", "to=v1.31.0-RC1.Build7", "image=registry.test:5000/Team/app:v1", "note=two words",
		"to=e330ffa4ada1ba2dd54ae3486a544f0403aab074", "repo=https://charts.test/Stable2", "values=ci/Values2.yaml",
		"image.digest=sha256:" + strings.Repeat("a1", 32), "replicas=3", "keycloak=on", "bypass=always", "auth.username=app",
		"to=app@sha256:" + strings.Repeat("a1", 32), "pullPolicy=IfNotPresent", "args[0]=--entryPoints.web.address=:8000",
	} {
		path, value, _ := strings.Cut(setting, "=")
		assert.False(t, MayBe(path, value), setting)
	}
}

func TestInside(t *testing.T) {
	for _, text := range []string{
		"db:\n  host: postgres\n  password: hunter22 # rotated\n", `{"db":{"host":"postgres","password":"hunter\u00322"}}`,
		"db:\n  password: >-\n    hunter22\n", "env:\n- name: API_TOKEN\n  value: hunter22\n", "a: postgres\n---\ntoken: hunter22\n",
		"[db]\nhost = postgres\npassword = \"hunter22\"\n", "export HOST=postgres\nexport DB_PASSWORD='hunter22'\n",
		"Server=postgres;Password=hunter22;Pooling=true", "host=postgres password=hunter22 sslmode=off",
		"postgres://app:hunter%322@postgres/app", "app:hunter22@tcp(postgres:3306)/app", "port 6379\nrequirepass hunter22\n",
		"<db><host>postgres</host><password>hunter22</password></db>", "postgres:5432:app:app:hunter22",
		`{"auths":{"registry.test":{"auth":"YXBwOmh1bnRlcjIy"}}}`, "app.ini: |\n  host=postgres\n  secret_key=hunter22\n",
		"CREATE USER postgres IDENTIFIED BY 'hunter22';", "# the password postgres is not used\nspring.password=hunter22",
	} {
		found := Inside(text)
		assert.Contains(t, found, "hunter22", text)
		assert.NotContains(t, found, "postgres", text)
	}
}
