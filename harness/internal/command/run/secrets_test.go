package run_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

// written gives the result, and the name and text of each file of evidence.
func (o *outcome) written() string {
	var all strings.Builder
	fmt.Fprintf(&all, "%+v", o.Scenario)
	require.NoError(o.t, fs.WalkDir(os.DirFS(o.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(o.dir, path))
		fmt.Fprintf(&all, "%s\n%s", path, text)
		return err
	}))
	return all.String()
}

func TestAnEncodedPasswordFromASecretsFileStaysOutOfTheEvidence(t *testing.T) {
	const config = `{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {config.yaml: "db:\n  password: a<pa55word>/b\n"}}`
	o := rehearsal{
		old: fake.Join(fake.Deployment("app", "app:1", 1), config),
		programs: programs{"app:2": {
			Crashes: fake.Always, TerminationMessage: "refused a<pa55word>/b",
			Log: []string{`{"login":"a\u003cpa55word\u003e/b"}`, "GET /?p=a%3Cpa55word%3E%2Fb"},
		}},
	}.run(t)
	assert.Contains(t, o.has("failing unhealthy crashing").Quote, "refused [redacted]")
	assert.Contains(t, o.written(), `{"login":"[redacted]"}`)
	assert.NotContains(t, o.written(), "pa55word")
}

func TestNoLogIsSavedWithoutTheSecrets(t *testing.T) {
	var refuse atomic.Bool
	o := rehearsal{
		steps: `{run: "cat password.txt; exit 1"}`,
		files: map[string]string{"password.txt": "it is pa55word"},
		prepare: func(c *fake.Cluster) {
			c.Intercept(func(r fake.Request) error {
				if refuse.Load() && r.Resource == "secrets" {
					return apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("not now"))
				}
				return nil
			})
		},
		at: moments{"step 1, ": func(o *outcome) {
			refuse.Store(true)
			o.cluster.SetProgram("leaks", fake.Program{Crashes: fake.Always, Log: []string{"pa55word"}, TerminationMessage: "pa55word"})
			o.cluster.Apply(fake.Deployment("leaks", "leaks", 1))
		}},
	}.run(t)
	o.has("failing upgrade-failed")
	assert.Contains(t, strings.Join(o.Errors, "\n"), "reading Secrets")
	assert.Contains(t, o.written(), "step-1-logs-not-saved.log\nreading Secrets")
	assert.NotContains(t, o.written(), "pa55word")
}

func TestAPasswordInAPlainEnvValueStaysOutOfTheEvidence(t *testing.T) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: login}, spec: {containers: [{name: main, image: "app:1",
		args: [--api-token, arg-t0ken], env: [{name: DB_PASSWORD, value: env-t0ken}]}]}}`
	o := rehearsal{
		old:      fake.Join(fake.Deployment("app", "app:1", 1), pod),
		programs: programs{"app:2": {Crashes: fake.Always, Log: []string{"GET /login/env-t0ken with arg-t0ken"}}},
	}.run(t)
	assert.Contains(t, o.written(), "GET /login/[redacted] with [redacted]")
	assert.NotContains(t, o.written(), "t0ken")
}
