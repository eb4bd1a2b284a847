package run_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestACleanUpgradePasses(t *testing.T) {
	o := rehearsal{prepare: func(c *fake.Cluster) { c.AddLocalImage("app:2") }}.run(t)
	o.is(finding.Pass)
	assert.Empty(t, o.Findings)
	assert.Len(t, o.Steps, 2)
	assert.Contains(t, o.cluster.Calls(), "LoadImage app:2")
	assert.NotContains(t, o.cluster.Calls(), "LoadImage app:1")
}

func TestAnUpgradeThatChangesNothingIsNoPass(t *testing.T) {
	rehearsal{next: fake.Deployment("app", "app:1", 2)}.run(t).cannotTell("changed no object")
}

func TestAnUnhealthyStartingStackEndsTheRun(t *testing.T) {
	o := rehearsal{programs: programs{"app:1": {NeverReady: true}}, timeout: "15s"}.run(t)
	o.cannotTell("the starting stack is unhealthy")
	assert.Len(t, o.Steps, 1)
	assert.False(t, check.InfrastructureFault(o.evidence))
}

func TestKeepLeavesTheCluster(t *testing.T) {
	o := rehearsal{keep: true}.run(t)
	o.is(finding.Pass)
	assert.Contains(t, o.cluster.Calls(), "Keep")
}

func TestTheEnginesErrorsAreNoFindings(t *testing.T) {
	for _, method := range []string{"EnsureImage", "Create", "LoadImage", "Stage", "Kubeadm", "Kubelet", "Delete"} {
		t.Run(method, func(t *testing.T) {
			o := rehearsal{steps: upgradeKubernetes, prepare: func(c *fake.Cluster) {
				c.AddLocalImage("app:1")
				failOn(method, errors.New("the disk is full"))(c)
			}}.run(t)
			o.cannotTell("the disk is full")
			assert.Empty(t, o.Findings)
			assert.True(t, check.InfrastructureFault(o.evidence))
		})
	}
}

func TestOneSlowAnswerOfTheEngineDoesNotEndARun(t *testing.T) {
	var checks atomic.Int32
	o := rehearsal{prepare: func(c *fake.Cluster) {
		c.OnCall(func(_ context.Context, method, _ string) error {
			if method != "CheckNodes" || checks.Add(1) != 2 {
				return nil
			}
			time.Sleep(15 * time.Second)
			return fmt.Errorf("inspect: %w", kind.ErrNoAnswer)
		})
	}}.run(t)
	o.is(finding.Pass)
	assert.Greater(t, checks.Load(), int32(2))
}

func TestASilentEngineEndsARun(t *testing.T) {
	o := rehearsal{prepare: func(c *fake.Cluster) {
		c.OnCall(func(_ context.Context, method, _ string) error {
			if method != "CheckNodes" {
				return nil
			}
			time.Sleep(15 * time.Second)
			return kind.ErrNoAnswer
		})
	}}.run(t)
	o.cannotTell(kind.ErrNoAnswer.Error())
	assert.True(t, check.InfrastructureFault(o.evidence))
}

func TestAKilledNodeIsAnErrorAndNoFinding(t *testing.T) {
	for _, node := range []string{"worker", "control-plane"} {
		for _, when := range []string{"step 1: installing", "step 1: waiting", "step 1: trial drain"} {
			t.Run(node+" at "+when, func(t *testing.T) {
				o := rehearsal{at: moments{when: func(o *outcome) { o.cluster.KillNode(node) }}}.run(t)
				o.cannotTell("node " + node + " is not running")
				assert.Empty(t, o.Findings)
				assert.True(t, check.InfrastructureFault(o.evidence))
			})
		}
	}
}

func TestAnInterruptIsAnErrorAndNoFinding(t *testing.T) {
	for when, steps := range map[string]string{
		"step 0: installing": upgradeApp, "step 1: waiting": upgradeApp, "step 1: trial drain": upgradeApp,
		"step 1: kubeadm": upgradeKubernetes, "step 1: restarting the kubelet": upgradeKubernetes,
		"step 1, ": `{run: "true"}`,
	} {
		t.Run(when, func(t *testing.T) {
			interrupt := func(o *outcome) { o.interrupt(errors.New("Ctrl-C")) }
			o := rehearsal{steps: steps, at: moments{when: interrupt}}.run(t)
			o.cannotTell("Ctrl-C")
			assert.Empty(t, o.Findings)
		})
	}
}

func TestADeadAuditLogIsAnError(t *testing.T) {
	broken := errors.New("tail has gone")
	o := rehearsal{at: moments{"step 1, ": func(o *outcome) {
		failOn("FollowAudit", broken)(o.cluster)
		o.cluster.EndAudit("control-plane", broken)
	}}}.run(t)
	o.cannotTell("the audit log of control-plane is dead: tail has gone")
	assert.True(t, check.InfrastructureFault(o.evidence))
}

func TestAGapInTheAuditLogIsAnError(t *testing.T) {
	o := rehearsal{at: moments{"step 1, ": func(o *outcome) { o.cluster.DropAudit(2 * time.Second) }}}.run(t)
	o.cannotTell("the audit log has a gap")
}

func TestAnAPIServerThatStopsAnsweringIsAnError(t *testing.T) {
	o := rehearsal{at: moments{"step 1: waiting": func(o *outcome) {
		o.cluster.Intercept(func(r fake.Request) error {
			if r.Group == audit.CanaryGroup {
				return nil
			}
			return apierrors.NewServiceUnavailable("etcd is down")
		})
	}}}.run(t)
	o.cannotTell("etcd is down")
	assert.Empty(t, o.Findings)
}

func TestSecretsStayOutOfTheEvidence(t *testing.T) {
	const rendered, generated = "rendered-pa55word", "generated-pa55word"
	secret := func(name, value string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\ndata: {password: %s}",
			name, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	o := rehearsal{
		old:      fake.Join(fake.Deployment("app", "app:1", 1), secret("rendered", rendered)),
		steps:    `{run: "cat password.txt"}, ` + upgradeApp,
		files:    map[string]string{"password.txt": "it is " + rendered},
		programs: programs{"app:2": {Crashes: fake.Always, Log: []string{"bad login: " + rendered + " " + generated}}},
		at:       moments{"step 1, ": func(o *outcome) { o.cluster.Apply(secret("generated", generated)) }},
	}.run(t)
	assert.Contains(t, o.has("failing unhealthy crashing").Quote, "bad login")

	var all strings.Builder
	fmt.Fprintf(&all, "%+v", o.Scenario)
	require.NoError(t, filepath.WalkDir(o.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		fmt.Fprintf(&all, "%s\n%s", path, text)
		return err
	}))
	for text, want := range map[string]bool{"logs/default_app-": true, "step-1-run.log": true, "pa55word": false} {
		assert.Equal(t, want, strings.Contains(all.String(), text), text)
	}
}
