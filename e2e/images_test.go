//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

// In these tests kubectl plays an operator: the images of operands.yaml are in no manifest that rehearse reads.
const (
	imagesHeader  = "apiVersion: rehearse/v1\nkind: Scenario\nname: images\nsettle: 3s\ndrain: never\n"
	startOperands = "{run: kubectl apply -f operands.yaml}"
)

func (r labRegistry) runs(code int) harness.Result {
	r.start("run", "scenario.yaml").ends(code)
	return r.result()
}

// unhealed leaves out the denials that every cluster has while it starts.
func unhealed(result harness.Result) []harness.Finding {
	return slices.DeleteFunc(slices.Clone(result.Findings), func(f harness.Finding) bool { return f.Status == harness.StatusHealed })
}

func TestImagesAreFetchedOnce(t *testing.T) {
	withRegistry(t, func(r labRegistry) {
		r.publishCharts("https://charts.example.test", "ghcr.io/example/private/widget")
		private, _ := r.publish("ghcr.io/example/private/app:2")
		pinned, _ := r.publish("quay.io/example/pinned:1")
		operand, operandLayer := r.publish("docker.io/library/operand:1")
		release, _ := r.publish("registry.k8s.io/release:v1.2.3")
		r.write("pinned.yaml", everywhere("pinned", "quay.io/example/pinned:1@"+pinned, "")+
			everywhere("release", "registry.k8s.io/release:v1.2.3", ""))
		r.write("operands.yaml", everywhere("operand", "operand:1", ""))
		r.write("scenario.yaml", imagesHeader+`
stack:
  kubernetes: 1.31
  widget: {helm: {repo: "https://charts.example.test", chart: widget, version: 1.0.0}}
  pinned: {manifests: [pinned.yaml]}
steps:
  - upgrade:
      widget:
        helm: {repo: null, chart: "oci://ghcr.io/example/private/widget", version: 2.0.0}
        images: {rehearse.test/widget: "ghcr.io/example/private/app:2"}
  - `+startOperands)
		r.takeRequests()

		first := r.runs(0)
		assert.Empty(t, unhealed(first))
		assert.Contains(t, first.Images["ghcr.io/example/private/app:2"], private)
		assert.Contains(t, first.Images["quay.io/example/pinned:1@"+pinned], pinned)
		assert.Contains(t, first.Images["operand:1"], operand)
		requests := r.takeRequests()
		assert.NotEmpty(t, having(requests, "GET docker.io/v2/kindest/node/blobs/"))
		assert.NotEmpty(t, having(requests, "GET charts.example.test/widget-1.0.0.tgz"))
		assert.NotEmpty(t, having(requests, "GET ghcr.io/v2/example/private/widget/blobs/"))
		assert.Len(t, having(requests, "GET ", operandLayer), 1)
		assert.Empty(t, having(requests, " containerd/"), "no node asks a registry")
		for _, request := range having(requests, "GET ", "/sha256:") {
			_, rest, _ := strings.Cut(request, "/sha256:")
			digest, _, _ := strings.Cut(rest, " ")
			assert.Len(t, having(requests, "GET ", digest), 1)
		}

		r.setFaults("registry.k8s.io/v2/release/ 429")
		second := r.runs(0)
		assert.Len(t, having(second.Notes, "release:v1.2.3 came from the image cache as "+release, "429"), 1)
		assert.Equal(t, first.Images, second.Images)
		requests = r.takeRequests()
		assert.NotEmpty(t, having(requests, "HEAD docker.io/v2/library/operand/manifests/1"), "a tag may have moved")
		assert.Empty(t, having(requests, "/blobs/"))
	})
}

func TestImagesThatAreSlowOrMovedOrBuiltHere(t *testing.T) {
	withRegistry(t, func(r labRegistry) {
		r.publish("quay.io/example/moved:latest")
		r.engine("pull", "quay.io/example/moved:latest")
		moved, movedLayer := r.publish("quay.io/example/moved:latest")

		_, publishedLayer := r.publish("quay.io/example/built:1")
		r.engine("pull", "rehearse.test/widget:1")
		r.engine("tag", "rehearse.test/widget:1", "quay.io/example/built:1")

		_, listedLayer := r.publish("quay.io/example/slow-listed:1")
		_, operandLayer := r.publish("quay.io/example/slow-operand:1")
		r.setFaults(listedLayer+" 90s", operandLayer+" 90s")

		r.write("old.yaml", everywhere("app", "quay.io/example/moved:latest", ""))
		r.write("new.yaml", everywhere("app", "quay.io/example/moved:latest", "")+everywhere("slow", "quay.io/example/slow-listed:1", ""))
		r.write("operands.yaml", everywhere("operand", "quay.io/example/slow-operand:1", "")+everywhere("built", "quay.io/example/built:1", ""))
		r.write("scenario.yaml", imagesHeader+`
stack: {kubernetes: 1.31, app: {manifests: [old.yaml]}}
steps: [{upgrade: {app: {manifests: [new.yaml]}}}, `+startOperands+"]")
		r.takeRequests()

		result := r.runs(0)
		assert.Empty(t, unhealed(result))
		assert.Greater(t, result.Steps[2].Seconds, 90.0)
		assert.Len(t, having(result.Notes, "pulling quay.io/example/slow-listed took 1m"), 1)
		assert.Len(t, having(result.Notes, "pulling quay.io/example/slow-operand took 1m"), 1)
		assert.Len(t, having(result.Notes, "the engine's quay.io/example/moved:latest was used", moved), 1)
		requests := r.takeRequests()
		assert.Empty(t, having(requests, movedLayer), "the engine's image wins")
		assert.Len(t, having(requests, "GET ", operandLayer), 1)
		assert.NotEmpty(t, result.Images["quay.io/example/built:1"])
		assert.Empty(t, having(requests, publishedLayer), "the local build wins")
	})
}

func TestImagesThatAreRefused(t *testing.T) {
	withRegistry(t, func(r labRegistry) {
		r.publish("docker.io/example/limited:1")
		r.publish("quay.io/private/no-login:1")
		r.publish("quay.io/private/own-login:1")
		secret, err := exec.CommandContext(interrupted, "kubectl", "create", "secret", "docker-registry", "own", "--dry-run=client",
			"--output=yaml", "--docker-server=quay.io", "--docker-username=lab", "--docker-password="+labLogin.Password).Output()
		require.NoError(t, err)
		r.write("old.yaml", string(secret)+everywhere("own", "quay.io/private/own-login:1", "imagePullSecrets: [{name: own}]"))
		r.write("new.yaml", everywhere("limited", "example/limited:1", "")+everywhere("no-login", "quay.io/private/no-login:1", ""))
		r.write("scenario.yaml", imagesHeader+fmt.Sprintf(`
stack:
  kubernetes:
    version: 1.31
    kind:
      nodes: [{extraMounts: [{hostPath: %s/ca.crt, containerPath: /etc/ssl/certs/lab.pem, readOnly: true}]}]
      containerdConfigPatches: ['debug = {level = "info"}'] # the cache's setting is merged with it
  app: {manifests: [old.yaml]}
steps: [{apply: [new.yaml], timeout: 60s}]`, r.home))

		r.setFaults("docker.io/ 429")
		assert.Equal(t, 3, r.start("run", "scenario.yaml").exit())
		assert.Len(t, having(r.result().Errors, "pulling the node image kindest/node:", "limits this machine's pulls (429)"), 1)

		r.setFaults("docker.io/v2/example/limited/ 429")
		result := r.runs(3)
		assert.Empty(t, unhealed(result))
		assert.Len(t, having(result.Errors, "pulling docker.io/example/limited failed: docker.io answered 429"), 1)
		assert.Len(t, having(result.Errors, "DaemonSet default/limited cannot pull an image", "429"), 1)
		assert.Len(t, having(result.Errors, "pulling quay.io/private/no-login failed: quay.io answered 401", "has a login"), 1)
		assert.Empty(t, having(result.Errors, "own-login"))
		assert.NotEmpty(t, having(r.takeRequests(), "GET quay.io/v2/private/own-login/blobs/", " containerd/"),
			"a pod's own login still works")
	})
}
