package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Any text gives problems that name the file, or objects that can each be named.
func FuzzParse(f *testing.F) {
	f.Add(configMap("a") + "--- # next\n" + configMap("b") + "...\n")
	f.Add(`{"kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": "YQ=="}}]} []`)
	f.Add("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [&r {verbs: [get]}, *r]}")
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := Parse("m.yaml", []byte(text))
		if err != nil {
			require.ErrorContains(t, err, "m.yaml:")
		}
		for _, o := range objects {
			require.NotEmpty(t, o.GetName()+o.GetGenerateName())
		}
		require.LessOrEqual(t, len(RBAC(objects, "")), len(objects))
	})
}

func TestManifestsPastALimitAreRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for want, text := range map[string]string{"excessive aliasing": bomb, "max depth": "a: " + strings.Repeat("[", 20_000)} {
		_, err := Parse("m.yaml", []byte(configMap("a")+text))
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "m.yaml:")
	}
}
