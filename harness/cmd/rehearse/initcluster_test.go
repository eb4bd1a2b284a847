package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInitWritesNothingOfAClusterThatItCannotRead(t *testing.T) {
	newcomer(t)
	emptyServer(t)
	code, _, stderr := rehearse(t, "init", "prod", "--kubeconfig", "kubeconfig")
	assert.Equal(t, 3, code)
	assert.Contains(t, stderr, "reading the cluster's version")
	assert.NoDirExists(t, "prod")

	code, _, stderr = rehearse(t, "init", "prod", "--context", "a")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "--kubeconfig needs a file")

	write(t, "scenario.yaml", "mine")
	code, _, stderr = rehearse(t, "init", "--kubeconfig", "kubeconfig")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "scenario.yaml exists")
}
