//go:build e2e

package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/feature"
)

func TestNoFalsePass(t *testing.T) {
	t.Parallel()
	for name, why := range map[string]string{
		"no-change":           "step 1 changed no object",
		"broken-start":        "the starting stack is unhealthy: Deployment default/widget",
		"dead-audit-log":      "the audit log of control-plane is dead",
		"truncated-audit-log": "step 1: the audit log",
		"missing-image":       "Deployment default/widget cannot pull an image",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := load(t, "fixtures/scenarios/"+name+".yaml")[0]
			test(t, run(s).Assess("cannot tell", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
				result := feature.Result(ctx)
				assert.Equal(t, harness.Error, result.Verdict)
				assert.Contains(t, strings.Join(result.Errors, "\n"), why)
				return ctx
			}))
		})
	}
}
