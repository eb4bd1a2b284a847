package capture

import (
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

// Variables gives one secret one variable, so that a database and its client still agree.
type Variables struct {
	All     []Variable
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

// Reference gives ${NAME} for a secret. path is where it was found, and names the variable.
func (v *Variables) Reference(path, value string) string {
	if v.byValue == nil {
		v.byValue = map[string]string{}
	}
	if v.byValue[value] == "" {
		name := variableName(path)
		if slices.ContainsFunc(v.All, func(other Variable) bool { return other.Name == name }) {
			name += "_" + strconv.Itoa(len(v.All)+1)
		}
		v.byValue[value] = name
		v.All = append(v.All, Variable{name, fmt.Sprintf("StandInSecret%03d", len(v.All)+1)})
	}
	return "${" + v.byValue[value] + "}"
}

// concealer takes the secrets out of one release's values.
type concealer struct {
	*Variables
	component string
	secrets   *Secrets
}

// mapScalars gives a copy of Helm values with each string and number replaced. Paths are as secret.MayBe takes them.
func mapScalars(path string, value any, replace func(path, text string) (string, bool)) any {
	switch value := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			copied[key] = mapScalars(secret.FieldPath(path, value, key), value[key], replace)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = mapScalars(secret.ItemPath(fmt.Sprintf("%s[%d]", path, i), value, i), item, replace)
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
	return secret.MayBe(path, text) || c.secrets.has(text)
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
		if !c.isSecret(path, text) && !c.secrets.Hold(text) {
			return escape(text), strings.Contains(text, "${")
		}
		if before, password, after, ok := cutPassword(text); ok && !c.isSecret("url", before+after) {
			return escape(before) + ":" + c.Reference(c.component+"."+path, password) + escape(after), true
		}
		return c.Reference(c.component+"."+path, text), true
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
		at := secret.FieldPath(path, defaults, key)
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
