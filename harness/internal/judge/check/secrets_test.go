package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestChangedSecrets(t *testing.T) {
	const fails, warns = "fail: 1 lost failing", "pass: 1 lost warning"
	change := func(source evidence.SecretSource, shape evidence.SecretShape, storage bool) func(upgrade) {
		return func(u upgrade) {
			secret := &u.now.Secrets[0]
			secret.Digest, secret.Source, secret.Shape = "b", source, shape
			u.step.Settled.State.Pods[0].Storage = storage
		}
	}
	cases{
		"drawn again, under a database":  {fails, change(evidence.Drawn, evidence.Token, true)},
		"under a pod that keeps nothing": {warns, change(evidence.Drawn, evidence.Token, false)},
		"inside a file":                  {fails, change(evidence.Drawn, evidence.Document, true)},
		"a certificate":                  {warns, change(evidence.Drawn, evidence.PEM, true)},
		"by the user":                    {"pass:", change(evidence.Written, evidence.Token, true)},
		"a chart's default password":     {fails, change(evidence.Defaulted, evidence.Token, true)},
		"a chart's configuration":        {"pass:", change(evidence.Defaulted, evidence.Document, true)},
		"an operator's password":         {fails, change("", evidence.Token, true)},
		"an operator's configuration":    {"pass:", change("", evidence.Document, true)},
		"a key that the pod does not read": {warns, func(u upgrade) {
			change(evidence.Drawn, evidence.Token, true)(u)
			u.step.Settled.State.Pods[0].Secrets = []string{"db/user"}
		}},
		"and its reader breaks": {"fail: 1 lost failing, 1 unhealthy failing<lost", func(u upgrade) {
			change(evidence.Drawn, evidence.Token, false)(u)
			unready(u.step.Settled)
		}},
	}.run(t)
}
