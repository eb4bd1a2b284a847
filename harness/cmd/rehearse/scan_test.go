package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

func fileOf(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "a file")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func scanned(t *testing.T, file string) (all []finding.Finding, failing []string) {
	code, stdout, stderr := rehearse(t, "scan", file, "--format", "json")
	var result struct{ Findings []finding.Finding }
	require.NoError(t, json.Unmarshal([]byte(stdout), &result), stderr)
	assert.NotContains(t, stdout, ": null")
	for _, f := range result.Findings {
		if f.Status == finding.Failing {
			failing = append(failing, f.Verb+" "+f.FullResource())
		}
	}
	assert.Equal(t, min(len(failing), 1), code)
	return result.Findings, slices.Sorted(slices.Values(failing))
}

func TestScanRecordedAuditLogs(t *testing.T) {
	for name, want := range map[string][]string{
		"audit-healthy-upgrade-1.30-1.31.log.gz": nil,
		"audit-cilium-and-cluster-api.log.gz":    {"list ciliumbgppeeringpolicies", "patch clusterclasses/status", "watch ciliumbgppeeringpolicies"},
	} {
		file := outside.Path(t, "cases/"+name)
		all, failing := scanned(t, file)
		assert.Equal(t, want, failing)

		// Laid out otherwise, no line can be skipped undecoded.
		text := outside.Unpacked(t, "cases/"+name)
		decoded, _ := scanned(t, fileOf(t, strings.ReplaceAll(string(text), `"verb":"`, `"verb": "`)))
		assert.Equal(t, decoded, all)

		packed, err := os.ReadFile(file)
		require.NoError(t, err)
		code, _, stderr := rehearse(t, "scan", fileOf(t, string(packed[:len(packed)/2])))
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, "unexpected EOF")
	}
}

func TestScanTheModelLabelledLines(t *testing.T) {
	data, err := os.ReadFile(own.Case("denial-lines.jsonl"))
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var c struct {
			Shape, Line string
			Expect      struct {
				RBAC                                  bool
				User, Verb, Resource, Namespace, Name string
			}
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		all, _ := scanned(t, fileOf(t, c.Line))
		if e := c.Expect; !e.RBAC || strings.HasPrefix(c.Shape, "opaque") {
			assert.Empty(t, all, c.Shape)
		} else if assert.Len(t, all, 1, c.Shape) {
			f := all[0]
			assert.Equal(t, []string{e.User, e.Verb, e.Resource, e.Namespace, e.Name}, []string{f.Subject, f.Verb, f.Resource, f.Namespace, f.Name}, c.Shape)
		}
	}
}

const refusal = `leases.coordination.k8s.io "lock" is forbidden: User "system:serviceaccount:shop:app" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "shop"`

func TestScanABugReportAsPeoplePasteIt(t *testing.T) {
	want, _ := scanned(t, fileOf(t, refusal))
	require.Len(t, want, 1)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(refusal + "\r\n")
	require.NoError(t, err)
	for _, text := range []string{
		"### What happened\r\n```\r\n" + refusal + "\r\n```\r\n", utf16, strings.ReplaceAll(refusal, " ", "\u00a0"), "\ufeff\x1b[31m" + refusal + "\x1b[0m",
		"> " + strings.Replace(refusal, " cannot ", "\n> cannot ", 1), refusal[:80] + "\n" + refusal[80:160] + "\n" + refusal[160:],
	} {
		if got, _ := scanned(t, fileOf(t, text)); assert.Len(t, got, 1, text) {
			assert.Equal(t, want[0].Call, got[0].Call, text)
		}
	}
}

func TestScansExpectBlockIsReadyToPaste(t *testing.T) {
	newcomer(t)
	_, stdout, _ := rehearse(t, "scan", fileOf(t, refusal))
	_, block, found := strings.Cut(stdout, "expect:")
	require.True(t, found)
	text, err := os.ReadFile("scenario.yaml")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("scenario.yaml", append(text, "expect:"+block...), 0o600))
	code, _, stderr := rehearse(t, "validate", "scenario.yaml")
	assert.Zero(t, code, stderr)
}

func TestScanEveryExportedLog(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(own.Case("logs"), "*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		want := []string{"failing: shop/cart may not list pods in shop, once"}
		switch name := filepath.Base(file); {
		case name == "audit-no-readyz.log":
			want = []string{"failing: shop/app may not list configmaps (cluster scope), 3 times"}
		case strings.HasPrefix(name, "audit-"):
			want = append(want, "healed: shop/cart may not list services in shop, once")
		}
		var got []string
		all, _ := scanned(t, file)
		for _, f := range all {
			got = append(got, string(f.Status)+": "+f.Message)
		}
		assert.Equal(t, want, got, file)
	}
}

func TestScanSaysWhatItReadAndWhatItCouldNot(t *testing.T) {
	code, stdout, _ := rehearse(t, "scan", fileOf(t, "all\nis well\n"))
	assert.Equal(t, 0, code)
	assert.Contains(t, stdout, "# read 2 lines in 1 file: text, with no audit event\n")

	for file, want := range map[string]string{fileOf(t, "PK\x03\x04\x14\x00"): "neither text nor gzip; unpack it", t.TempDir(): "it is a folder"} {
		code, stdout, stderr := rehearse(t, "scan", fileOf(t, refusal), file)
		assert.Equal(t, 2, code)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, want)
	}
}
