package scenario

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"
)

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	AllOf       []*schema          `json:"allOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	// Others is false or a *schema.
	Others      any                `json:"additionalProperties,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

// Schema is the JSON Schema of a scenario, from the same types that decoding uses.
func Schema(builtIns BuiltIns) ([]byte, error) {
	defs := definitions{}
	root := defs.object(reflect.TypeFor[Scenario]())
	for name, overrides := range builtIns {
		stack := defs["Stack"]
		stack.Properties[name] = &schema{AllOf: []*schema{
			defs.of(reflect.TypeFor[Component]()), {Properties: map[string]*schema{"with": defs.of(overrides)}},
		}}
	}
	root.Dialect, root.Definitions = "http://json-schema.org/draft-07/schema#", defs
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

type definitions map[string]*schema

var scalar = []string{"string", "number", "boolean"}

const variablePattern = `\$\{`

// of admits null everywhere, because that is how an upgrade removes a field.
func (defs definitions) of(t reflect.Type) *schema {
	types := func(names ...string) []string { return append(slices.Clone(names), "null") }
	switch t {
	case reflect.TypeFor[string](), reflect.TypeFor[Text]():
		return &schema{Type: types(scalar...)}
	case reflect.TypeFor[int]():
		return &schema{Type: types("integer", "string"), Pattern: variablePattern}
	case reflect.TypeFor[bool]():
		return &schema{Type: types("boolean", "string"), Pattern: variablePattern}
	case reflect.TypeFor[time.Duration]():
		return &schema{Type: types("string"), Pattern: `^([0-9.]+(ms|s|m|h))+$|` + variablePattern}
	case reflect.TypeFor[Values](), reflect.TypeFor[Overrides]():
		return &schema{Type: types("object")}
	case reflect.TypeFor[Matrix]():
		cells := defs.of(reflect.TypeFor[[]map[string]string]())
		return &schema{
			Type: types("object"), Properties: map[string]*schema{"include": cells, "exclude": cells},
			Others: defs.of(reflect.TypeFor[[]string]()),
		}
	case reflect.TypeFor[Command](), reflect.TypeFor[Rollback]():
		return defs.of(reflect.TypeFor[[]string]())
	case reflect.TypeFor[Stack]():
		defs["Stack"] = &schema{
			Type:       []string{"object"},
			Properties: map[string]*schema{"kubernetes": defs.of(reflect.TypeFor[Kubernetes]())},
			Others:     defs.of(reflect.TypeFor[Component]()),
		}
		return &schema{Ref: "#/definitions/Stack"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return defs.of(t.Elem())
	case reflect.Slice:
		return &schema{AnyOf: []*schema{{Type: []string{"array"}, Items: defs.of(t.Elem())}, defs.of(t.Elem())}}
	case reflect.Map:
		return &schema{Type: types("object"), Others: defs.of(t.Elem())}
	default:
		if defs[t.Name()] == nil {
			defs[t.Name()] = defs.object(t)
			defs[t.Name()].Type = types(defs[t.Name()].Type...)
		}
		return &schema{Ref: "#/definitions/" + t.Name()}
	}
}

func (defs definitions) object(t reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: false}
	for _, f := range fields(t) {
		name, property := f.Tag.Get("yaml"), defs.of(f.Type)
		if enum := choices(f); enum != nil {
			property = &schema{Enum: enum}
		}
		property.Description = f.Tag.Get("doc")
		s.Properties[name] = property
		// A shorthand field may be inherited in an upgrade, so the schema cannot demand it.
		if f.Tag.Get("shorthand") != "" {
			s.Type = append(s.Type, "string", "number")
		} else if f.Tag.Get("required") != "" {
			s.Required = append(s.Required, name)
		}
	}
	return s
}
