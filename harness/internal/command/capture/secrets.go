package capture

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// Variable takes the place of a value that may be a secret.
type Variable struct {
	Name string
	// StandIn lets the scenario run as it is. It is valid base64, since some charts ask for that.
	StandIn string
}

// variables gives one secret one variable, so that a database and its client still agree.
type variables struct {
	all     []Variable
	byValue map[string]string
}

var notInAName = regexp.MustCompile(`[^A-Za-z0-9]+`)

func variableName(words string) string {
	name := strings.Trim(notInAName.ReplaceAllString(words, "_"), "_")
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

func (v *variables) reference(path, value string) string {
	if v.byValue[value] == "" {
		name := variableName(path)
		if slices.ContainsFunc(v.all, func(other Variable) bool { return other.Name == name }) {
			name += "_" + strconv.Itoa(len(v.all)+1)
		}
		v.byValue[value] = name
		v.all = append(v.all, Variable{name, fmt.Sprintf("StandInSecret%03d", len(v.all)+1)})
	}
	return "${" + v.byValue[value] + "}"
}

// concealer takes the secrets out of one release's values.
type concealer struct {
	*variables
	component string
	// inSecrets are the values that the release put in its Secrets, and in no other object.
	inSecrets map[string]bool
}

// mapScalars gives a copy of Helm values with each string and number replaced. Paths are as secret.MayBe takes them.
func mapScalars(path string, value any, replace func(path, text string) (string, bool)) any {
	switch value := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name := key
			if given, isNamed := value["name"].(string); isNamed && key == "value" {
				name = given
			}
			copied[key] = mapScalars(strings.TrimPrefix(path+"."+name, "."), value[key], replace)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = mapScalars(fmt.Sprintf("%s[%d]", path, i), item, replace)
		}
		return copied
	case string:
		if text, replaced := replace(path, value); replaced {
			return text
		}
	case float64:
		if text, replaced := replace(path, strconv.FormatFloat(value, 'f', -1, 64)); replaced {
			return text
		}
	}
	return value
}

func (c concealer) isSecret(path, text string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(text) // as it stands in a Secret among a chart's extra objects
	return secret.MayBe(path, text) || c.inSecrets[text] || c.inSecrets[string(decoded)]
}

func (c concealer) holdsSecret(path string, value any) (holds bool) {
	mapScalars(path, value, func(path, text string) (string, bool) {
		holds = holds || c.isSecret(path, text)
		return "", false
	})
	return holds
}

// conceal gives values as a scenario writes them: with variables for secrets, and "${" escaped.
func (c concealer) conceal(values map[string]any) any {
	return mapScalars("", values, func(path, text string) (string, bool) {
		if !c.isSecret(path, text) {
			return escape(text), strings.Contains(text, "${")
		}
		if before, password, after, ok := cutPassword(text); ok && !secret.MayBe("url", before+after) {
			return escape(before) + ":" + c.reference(c.component+"."+path, password) + escape(after), true
		}
		return c.reference(c.component+"."+path, text), true
	})
}

func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

var urlWithPassword = regexp.MustCompile(`^([a-z][a-z0-9+.-]*://[^/\s:@]*):([^/\s@]+)(@[^\s@]+)$`)

// cutPassword keeps the rest of a URL, without which its client would not find its server.
func cutPassword(text string) (before, password, after string, ok bool) {
	match := urlWithPassword.FindStringSubmatch(text)
	if match == nil {
		return "", "", "", false
	}
	password, err := url.PathUnescape(match[2])
	return match[1], password, match[3], err == nil
}

// moveSecretDefaults empties those of a chart's defaults that may be secrets, and makes them the release's own values.
// A chart of one's own often has real ones there.
func (c concealer) moveSecretDefaults(path string, defaults, values map[string]any) {
	for key, value := range defaults {
		at := strings.TrimPrefix(path+"."+key, ".")
		if !c.holdsSecret(at, value) {
			continue
		}
		_, isSet := values[key]
		switch inner := value.(type) {
		case map[string]any:
			own, isMap := values[key].(map[string]any)
			if !isMap {
				own = map[string]any{}
			}
			c.moveSecretDefaults(at, inner, own)
			value = own
		case []any:
			defaults[key] = []any{}
		default:
			defaults[key] = ""
		}
		if !isSet {
			values[key] = value
		}
	}
}
