package helmengine

import (
	"encoding/gob"
	"encoding/json"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// The two processes speak gob and not JSON, since a template prints the integer 1000000 and the float 1e+06 differently.

type request struct {
	Chart           packedChart
	Capabilities    chartutil.Capabilities
	Release, Values any
}

// reply is a lookup, or else the result.
type reply struct {
	Lookup *lookup
	Files  map[string]string
	Error  string
}

// lookup has no name for a list.
type lookup struct{ APIVersion, Kind, Namespace, Name string }

type answer struct {
	Object   any
	NotFound bool
	Error    string
}

// packedChart is what the engine reads of a chart.
type packedChart struct {
	Metadata         []byte
	Templates, Files []*chart.File
	Dependencies     []packedChart
}

func newRequest(c *chart.Chart, scope chartutil.Values) (request, error) {
	packed, err := packChart(c)
	return request{packed, *scope["Capabilities"].(*chartutil.Capabilities), pack(scope["Release"]), pack(scope["Values"])}, err
}

func packChart(c *chart.Chart) (packedChart, error) {
	metadata, err := json.Marshal(c.Metadata)
	if err != nil {
		return packedChart{}, err
	}
	packed := packedChart{Metadata: metadata, Templates: c.Templates, Files: c.Files}
	for _, dependency := range c.Dependencies() {
		sub, err := packChart(dependency)
		if err != nil {
			return packedChart{}, err
		}
		packed.Dependencies = append(packed.Dependencies, sub)
	}
	return packed, nil
}

func (p packedChart) unpack() (*chart.Chart, error) {
	c := &chart.Chart{Templates: p.Templates, Files: p.Files}
	if err := json.Unmarshal(p.Metadata, &c.Metadata); err != nil {
		return nil, err
	}
	for _, dependency := range p.Dependencies {
		sub, err := dependency.unpack()
		if err != nil {
			return nil, err
		}
		c.AddDependency(sub)
	}
	return c, nil
}

// null stands for nil, which gob refuses inside a list or a map.
type null bool

func registerTypes() {
	for _, example := range []any{map[string]any{}, []any{}, chartutil.Values{}, json.Number(""), null(true)} {
		gob.Register(example)
	}
}

func pack(data any) any   { return replace(data, nil, null(true)) }
func unpack(data any) any { return replace(data, null(true), nil) }

// replace copies data. An empty list or map is never nil in the copy, which toYaml would print as null.
func replace(data, old, with any) any {
	switch data := data.(type) {
	case []any:
		list := make([]any, len(data))
		for i, item := range data {
			list[i] = replace(item, old, with)
		}
		return list
	case map[string]any:
		entries := make(map[string]any, len(data))
		for key, item := range data {
			entries[key] = replace(item, old, with)
		}
		return entries
	case chartutil.Values:
		return chartutil.Values(replace(map[string]any(data), old, with).(map[string]any))
	}
	if data == old {
		return with
	}
	return data
}
