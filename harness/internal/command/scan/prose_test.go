package scan

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

const sentence = `deployments.apps is forbidden: User "system:serviceaccount:shop:cart" cannot list resource "deployments" ` +
	`in API group "apps" in the namespace "shop"`

func findingsOf(t *testing.T, text string) []finding.Finding {
	s := New()
	require.NoError(t, s.Read(t.Context(), "log", strings.NewReader(text)))
	return s.Findings()
}

func TestASentenceIsFoundWhereverItIsCutOffAfterItsResource(t *testing.T) {
	for end := strings.Index(sentence, " in API"); end < len(sentence); end++ {
		for _, rest := range []string{"", "...", "\nthe next line"} {
			found := findingsOf(t, sentence[:end]+rest)
			require.Len(t, found, 1, sentence[:end]+rest)
			assert.Equal(t, finding.Failing, found[0].Status)
			assert.Equal(t, "shop/cart may not list deployments.apps (scope cut off), once", found[0].Message)
			assert.Contains(t, found[0].Advice, "{apiGroups: [apps], resources: [deployments], verbs: [list]}")
		}
	}
}

func TestNoGroupIsGuessed(t *testing.T) {
	found := findingsOf(t, `User "alice" cannot list resource "deployments" in API gr`)
	require.Len(t, found, 1)
	assert.Nil(t, found[0].Rule)
	assert.Contains(t, found[0].Advice, "cut off before its API group")
}

func TestASentenceIsWholeWhereverItWraps(t *testing.T) {
	for at := 1; at < len(sentence); at++ {
		for _, margin := range []string{"", "│ ", "2026-01-01T10:00:00.0000000Z "} {
			text := margin + sentence[:at] + "\n" + margin + sentence[at:]
			found := findingsOf(t, text)
			require.Len(t, found, 1, text)
			require.Equal(t, "shop/cart may not list deployments.apps in shop, once", found[0].Message, text)
		}
	}
}

func TestANameSurvivesATerminalOfAnyWidth(t *testing.T) {
	named := strings.Replace(sentence, " is ", ` "web" is `, 1)
	for width := 40; width < len(named); width++ {
		for _, indent := range []int{0, width / 2, width - 25} {
			text := string(bytes.Join(slices.Collect(slices.Chunk([]byte(strings.Repeat("x", indent)+" "+named), width)), []byte("\n")))
			p := New().text
			for line := range strings.Lines(text) {
				p.add(strings.TrimSpace(line))
			}
			p.end()
			require.Len(t, p.order, 1, text)
			require.Equal(t, `list deployments.apps "web" in shop`, p.order[0].Action(), text)
		}
	}
}

func TestAWholeSentenceStandsForItsCutCopies(t *testing.T) {
	found := findingsOf(t, sentence[:len(sentence)-12]+"\n"+sentence)
	require.Len(t, found, 1)
	assert.Equal(t, "shop", found[0].Namespace)
}
