package secret

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// finder collects the secrets in a tree or a text.
type finder struct {
	found []candidate
	// names are the keys, and the names of objects and images. They are public, even where a secret is the same.
	names []string
	// homes are the names of namespaces and Helm releases. Every other name is built from them.
	homes []string
	// depth counts files within files, such as a URL in a script in YAML.
	depth int
}

type candidate struct {
	value string
	level level
}

func (f *finder) add(value string, level level) {
	if level != notHidden && !isEmpty(value) {
		f.found = append(f.found, candidate{value, level})
	}
}

// setting adds a value that is a secret as a whole, and reports whether it is.
func (f *finder) setting(path, value string) bool {
	level := levelOf(kindOfKey(path), value)
	if level == notHidden {
		return false
	}
	f.add(value, level)
	// Docker's auth and HTTP's Basic are user:password in base64.
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && loginPair.Match(decoded) {
		_, password, _ := strings.Cut(string(decoded), ":")
		f.setting("password", password)
	}
	return true
}

var loginPair = regexp.MustCompile(`^[!-~]+:[ -~]+$`)

// tree reads data as the JSON and YAML libraries give it. path has only the last two keys.
func (f *finder) tree(path string, data any) {
	switch data := data.(type) {
	case map[string]any:
		f.fields(path, data)
	case []any:
		for i, item := range data {
			f.tree(ItemPath(path, data, i), item)
		}
	default:
		text := strings.TrimSpace(scalar(data))
		f.setting(path, text)
		f.text(text)
	}
}

func (f *finder) fields(path string, fields map[string]any) {
	parent := path[strings.LastIndexByte(path, '.')+1:]
	kind, _ := fields["kind"].(string)
	f.names = append(f.names, kind)
	for key, value := range fields {
		switch {
		case kind == "CustomResourceDefinition" && key == "spec": // it is large, and its descriptions are prose
		case kind == "Secret" && (key == "data" || key == "stringData"):
			f.secretFields(value, key == "data")
		case strings.HasSuffix(path, "secretGenerator") && key == "literals":
			f.literals(value)
		case value == nil:
			f.keyWithoutValue(parent, fields, key)
		default:
			f.name(key)
			text, _ := value.(string)
			if key == "namespace" || key == "app.kubernetes.io/instance" {
				f.homes = append(f.homes, text)
			} else if holdsName(parent, key) {
				f.name(text)
			}
			f.tree(FieldPath(parent, fields, key), value)
		}
	}
}

func holdsName(parent, key string) bool {
	return key == "name" || key == "image" || strings.HasSuffix(key, "Name") ||
		key == "key" && strings.HasSuffix(parent, "Ref")
}

func (f *finder) name(text string) { f.names = append(f.names, text) }

// keyWithoutValue is for what a slip makes of a password within braces: {password:x} and {password: x,y}.
func (f *finder) keyWithoutValue(parent string, fields map[string]any, key string) {
	if i := strings.IndexAny(key, ":= "); i > 0 {
		f.setting(FieldPath(parent, fields, key[:i]), strings.TrimSpace(key[i+1:]))
		return
	}
	if nameLike.MatchString(key) {
		f.name(key)
		return
	}
	for other := range fields {
		if kindOfKey(FieldPath(parent, fields, other)) == keyIsSecret {
			f.add(key, inQuotes)
		}
	}
}

// FieldPath gives the path of a map's field. The value in {name: API_TOKEN, value: x} goes by that name, and the value
// of a JSON patch by its path.
func FieldPath(path string, fields map[string]any, key string) string {
	if key == "value" {
		for _, naming := range []string{"name", "key", "path"} {
			if name, _ := fields[naming].(string); name != "" {
				key = name
				if naming == "path" {
					key = strings.ReplaceAll(name, "/", ".")
				}
				break
			}
		}
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

var flag = regexp.MustCompile(`^--?[\w.-]+$`)

// ItemPath gives the path of a list's item. The argument after --db-password goes by that name.
func ItemPath(path string, items []any, i int) string {
	if i == 0 {
		return path
	}
	before, _ := items[i-1].(string)
	item, _ := items[i].(string)
	if strings.HasPrefix(before, "-") && !strings.HasPrefix(item, "--") && flag.MatchString(before) {
		return path + "." + strings.TrimLeft(before, "-")
	}
	return path
}

// secretFields reads a Secret's data or stringData, whether or not the API server would take it.
func (f *finder) secretFields(data any, isEncoded bool) {
	fields, isMap := data.(map[string]any)
	if !isMap {
		f.eachScalar(data)
	}
	for key, value := range fields {
		if value == nil {
			f.keyWithoutValue("stringData", fields, key)
			continue
		}
		f.name(key)
		text := scalar(value)
		if text == "" {
			f.eachScalar(value)
		}
		if decoded, err := base64.StdEncoding.DecodeString(text); isEncoded && err == nil {
			text = string(decoded)
		}
		f.secretValue(key, text)
	}
}

func (f *finder) literals(list any) {
	items, isList := list.([]any)
	if !isList {
		items = []any{list}
	}
	for _, item := range items {
		if key, value, found := strings.Cut(scalar(item), "="); found {
			f.name(key)
			f.secretValue(key, unquote(value))
		} else {
			f.eachScalar(item)
		}
	}
}

var variable = regexp.MustCompile(`^\$\{\w+\}$`)

// secretValue reads one value of a Secret. Whatever its key says, it is hidden in quoted text.
func (f *finder) secretValue(key, value string) {
	start, text := len(f.found), strings.TrimSpace(value)
	if variable.MatchString(text) { // the Secret is read again once it is substituted
		return
	}
	f.add(value, inQuotes)
	if f.setting(key, text) && looksRandom(text) {
		f.add(text, everywhere)
	}
	f.text(text)
	for i := start; i < len(f.found); i++ {
		if f.found[i].level == everywhere {
			f.found[i].level = evenAsName
		}
	}
}

// eachScalar takes every value in a tree for a value of a Secret.
func (f *finder) eachScalar(data any) {
	switch data := data.(type) {
	case map[string]any:
		for key, value := range data {
			f.secretValue(key, scalar(value))
			f.eachScalar(value)
		}
	case []any:
		for _, item := range data {
			f.eachScalar(item)
		}
	default:
		f.secretValue("", scalar(data))
	}
}

// scalar is empty for anything but a text or a number.
func scalar(data any) string {
	switch data := data.(type) {
	case string:
		return data
	case json.Number:
		return string(data)
	case int64:
		return strconv.FormatInt(data, 10)
	case float64:
		return strconv.FormatFloat(data, 'f', -1, 64)
	}
	return ""
}

// fromYAML keeps each scalar as it was written. It follows no alias, so its time is linear.
func fromYAML(n *yaml.Node) any {
	switch n.Kind {
	case yaml.ScalarNode:
		if n.Value == "" {
			return nil
		}
		return n.Value
	case yaml.MappingNode:
		fields := map[string]any{}
		for pair := range slices.Chunk(n.Content, 2) {
			key, value := pair[0].Value, fromYAML(pair[1])
			if alias := pair[1].Alias; alias != nil && alias.Kind == yaml.ScalarNode {
				value = alias.Value
			}
			if earlier, isRepeated := fields[key]; isRepeated {
				value = []any{earlier, value}
			}
			fields[key] = value
		}
		return fields
	}
	items := make([]any, len(n.Content))
	for i, child := range n.Content {
		items[i] = fromYAML(child)
	}
	return items
}
