package gitops_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

func renderable(t *testing.T) {
	repository(t, files{
		"deploy/helmfile.yaml": "releases: []", "tag": "1",
		"deploy/render": "#!/bin/sh\nsed \"s/TAG/$(cat ../tag)/\" web.in; echo 9 >../tag\n",
		"deploy/web.in": documents(deployment("shop", "web", "app:TAG"), annotated(configMap("shop", "check", ""), "helm.sh/hook: test")),
	})
	require.NoError(t, os.Chmod("deploy/render", 0o700))
	commit(t)
}

func TestTheUsersCommandRendersEachRevisionInACopy(t *testing.T) {
	renderable(t)
	options := suite.LoadOptions{Base: "HEAD", Render: "./render"}
	replace(t, "deploy/render", "\nsed", "\n# a comment\nsed")
	s := loaded(t, "deploy", options)
	assert.True(t, s.NoChange())
	assert.EqualValues(t, "harmless", statesIn(s)["deploy/render"])

	files{"tag": "2"}.write(t)
	for range 2 { // what the command writes is gone by the next time
		s = loaded(t, "deploy", options)
		assert.Contains(t, rendered(t, s.Plan.Stages[0].Releases[0]), "app:1")
		assert.Contains(t, rendered(t, s.Plan.Stages[1].Releases[0]), "app:2")
		assert.Equal(t, []string{"Deployment web"}, objects(s.Plan.Stages[1].Releases[0]))
		assert.EqualValues(t, "rehearsed", statesIn(s)["tag"])
	}

	for _, entry := range []string{"gitops: deploy, render: ./render", "render: cd deploy && ./render"} {
		s = loaded(t, scenarioFile(t, "web: {at: HEAD, "+entry+"}", "{upgrade: {web: {at: null}}}"), suite.LoadOptions{})
		assert.Contains(t, rendered(t, s.Plan.Stages[1].Releases[0]), "app:2")
	}
}

func TestACommandThatFailsOrPrintsNoManifestsIsRefused(t *testing.T) {
	renderable(t)
	for command, want := range map[string]string{
		"cat web.in; echo no such chart >&2; exit 4": "render failed in deploy at HEAD: exit status 4\nno such chart",
		"echo hello": "the output of render at HEAD:1: not a Kubernetes object",
		"true":       "holds nothing to install",
		"yes":        "past the limit of 64 MiB",
	} {
		_, err := load(t, "deploy", suite.LoadOptions{Base: "HEAD", Render: command})
		assert.ErrorContains(t, err, want)
	}
}
