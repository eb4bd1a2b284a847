package kind

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

func TestTheUsersKindSettingsSurviveOurs(t *testing.T) {
	machine := scenario.Config{Cluster: scenario.Values{"kubeadmConfigPatches": []any{"{kind: KubeletConfiguration, oomScoreAdj: 0}"}}}
	own := scenario.Values{"kubeadmConfigPatches": []any{"{kind: ClusterConfiguration, apiServer: {extraVolumes: [{name: mine, hostPath: /a, mountPath: /a}]}}"}}
	spec, err := kindspec.NewSpec(scenario.Kubernetes{Kind: own, ControlPlanes: new(3)}, kindspec.NodeImage{Ref: "node"}, machine)
	require.NoError(t, err)
	config, err := spec.WithAudit("/policy")
	require.NoError(t, err)
	assert.Len(t, config.KubeadmConfigPatches, 3)
	require.Len(t, config.Nodes, 4)
	for _, node := range config.Nodes[:3] {
		assert.Regexp(t, "(?s)name: mine.*name: rehearse-audit", node.KubeadmConfigPatches[0])
	}
	assert.Empty(t, config.Nodes[3].ExtraMounts)
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestPatientRepeatsOnlyWhatIsSafe(t *testing.T) {
	for _, c := range []struct {
		method string
		sent   bool
		tries  int
	}{{http.MethodGet, true, 2}, {http.MethodPost, false, 2}, {http.MethodPost, true, 1}} {
		tries := 0
		client := patient{t.Context(), transport(func(r *http.Request) (*http.Response, error) {
			body, _ := io.ReadAll(r.Body)
			assert.Equal(t, "body", string(body))
			tries++
			if tries > 1 {
				return &http.Response{Body: http.NoBody}, nil
			} else if c.sent {
				httptrace.ContextClientTrace(r.Context()).WroteHeaders()
			}
			return nil, errors.New("connection reset")
		})}
		request, err := http.NewRequestWithContext(t.Context(), c.method, "http://unused.test", strings.NewReader("body"))
		require.NoError(t, err)
		if response, err := client.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
		assert.Equal(t, c.tries, tries, c)
	}
}

func TestFollowLosesNoLineToRotationOrRemoval(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	name := filepath.Join(t.TempDir(), "audit.log")
	create := func() *os.File {
		file, err := os.Create(name)
		require.NoError(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	cmd := exec.CommandContext(ctx, "bash", "-c", followScript, name)
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	file := create()
	log := func(text string) {
		_, err := file.WriteString(text)
		require.NoError(t, err)
	}
	expect := func(want string) {
		got := make([]byte, len(want))
		_, err := io.ReadFull(output, got)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
	log("1\n")
	expect("1\n")
	log("2\n")
	require.NoError(t, os.Rename(name, name+".old"))
	file = create()
	log("3\n")
	expect("2\n3\n")
	require.NoError(t, os.Remove(name))
	log("4\n")
	expect("4\n")

	require.NoError(t, input.Close())
	_ = cmd.Wait() // it ends with read's status
	assert.NoError(t, ctx.Err(), "it ends when its input closes")
}

func TestACallWithNoContextEndsWithTheRun(t *testing.T) {
	life, end := context.WithCancelCause(t.Context())
	dead, attempts := errors.New("a node is dead"), 0
	client := patient{life, transport(func(*http.Request) (*http.Response, error) {
		attempts++
		end(dead)
		return nil, errors.New("connection refused")
	})}
	for range 2 {
		_, err := client.RoundTrip(&http.Request{Method: http.MethodGet}) //nolint:bodyclose // there is no response
		require.ErrorIs(t, err, dead)
	}
	assert.Equal(t, 1, attempts)
}
