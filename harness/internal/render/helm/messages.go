package helm

import (
	"encoding/gob"
	"encoding/json"
)

// The two processes speak gob and not JSON, since a template prints the integer 1000000 and the float 1e+06 differently.

// message is to the child: a chart to render, or else the answer to a lookup.
type message struct {
	Request *request
	Answer  answer
}

type request struct {
	Major Major
	Chart *Chart
	// Values are packed.
	Values any
	Target
}

func (r request) values() map[string]any { return unpack(r.Values).(map[string]any) }

// release is .Release in a template.
func (r request) release() map[string]any {
	return map[string]any{
		"Name": r.Release, "Namespace": r.Namespace, "Revision": 1, "Service": "Helm",
		"IsInstall": !r.IsUpgrade, "IsUpgrade": r.IsUpgrade,
	}
}

// reply is a lookup, or else the result.
type reply struct {
	Lookup *Query
	Files  map[string]string
	Error  string
	// IsSpent is true if the child has taken so much memory that the next chart would not get its full share.
	IsSpent bool
}

type answer struct {
	Object   any
	NotFound bool
	Error    string
}

// null stands for nil, which gob refuses inside a list or a map.
type null bool

func registerTypes() {
	for _, example := range []any{map[string]any{}, []any{}, json.Number(""), null(true)} {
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
	}
	if data == old {
		return with
	}
	return data
}
