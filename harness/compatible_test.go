package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

type schemaNode struct {
	Ref                  string `json:"$ref"`
	Definitions          map[string]schemaNode
	Properties           map[string]schemaNode
	AnyOf, OneOf, AllOf  []schemaNode
	Items                *schemaNode
	AdditionalProperties json.RawMessage
	Enum, Required       []string
}

// schemaFacts lists the fields and enum values that a schema admits, and the fields that it requires, by path.
func schemaFacts(t *testing.T, text []byte) (admitted, required []string) {
	var root schemaNode
	require.NoError(t, json.Unmarshal(text, &root))
	var walk func(n schemaNode, path string)
	walk = func(n schemaNode, path string) {
		if n.Ref != "" {
			n = root.Definitions[strings.TrimPrefix(n.Ref, "#/definitions/")]
		}
		admitted = append(admitted, path)
		for _, value := range n.Enum {
			admitted = append(admitted, path+"="+value)
		}
		for _, name := range n.Required {
			required = append(required, path+"."+name)
		}
		for name, field := range n.Properties {
			walk(field, path+"."+name)
		}
		for _, option := range slices.Concat(n.AnyOf, n.OneOf, n.AllOf) {
			walk(option, path)
		}
		if n.Items != nil {
			walk(*n.Items, path+"[]")
		}
		var others schemaNode
		err := json.Unmarshal(n.AdditionalProperties, &others) // it may be absent, or false
		if err == nil {
			walk(others, path+".*")
		}
	}
	walk(root, "")
	return admitted, required
}

func TestReleasedScenarioFieldsStillExist(t *testing.T) {
	released, err := os.ReadFile("testdata/b1638ca/scenario.schema.json")
	require.NoError(t, err)
	current, err := scenario.Schema(component.All())
	require.NoError(t, err)
	admittedThen, requiredThen := schemaFacts(t, released)
	admittedNow, requiredNow := schemaFacts(t, current)
	require.Contains(t, admittedThen, ".steps[].upgrade.*.helm.chart")
	for _, fact := range admittedThen {
		assert.True(t, slices.Contains(admittedNow, fact), "%s is gone", fact)
	}
	for _, field := range requiredNow {
		parent := field[:strings.LastIndex(field, ".")]
		if slices.Contains(admittedThen, parent) {
			assert.True(t, slices.Contains(requiredThen, field), "%s was not required", field)
		}
	}
}

// leaves maps the path of each value in a JSON document to that value.
func leaves(text json.RawMessage, path string, into map[string]string) map[string]string {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	var word string
	notObject, notList := json.Unmarshal(text, &object), json.Unmarshal(text, &list)
	notString := json.Unmarshal(text, &word)
	switch {
	case notObject == nil:
		for key, value := range object {
			leaves(value, path+"."+key, into)
		}
	case notList == nil:
		for i, value := range list {
			leaves(value, fmt.Sprintf("%s[%d]", path, i), into)
		}
	case notString == nil:
		into[path] = word
	default:
		into[path] = string(text)
	}
	return into
}

func assertOpensWhole(t *testing.T, file string) {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var r Report
	require.NoError(t, json.Unmarshal(text, &r))
	again, err := json.Marshal(r)
	require.NoError(t, err)
	then, now := leaves(text, "", map[string]string{}), leaves(again, "", map[string]string{})
	require.Contains(t, then, ".scenarios[0].findings[0].id")
	for path, value := range then {
		assert.Equal(t, value, now[path], path)
	}
}

func TestReleasedReportFieldsStillExist(t *testing.T) {
	assertOpensWhole(t, "testdata/b1638ca/every-field.json")
}

func TestReleasedReportsOpenWhole(t *testing.T) {
	assertOpensWhole(t, own.Released(t, "b1638ca/run/report.json"))
	assertOpensWhole(t, own.Released(t, "b1638ca/fix/report.json"))
}
