package reference

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Makers guesses which objects programs will create once they run. Rendered objects lack those.
type Makers struct {
	// told holds the words in programs' settings, and in the objects that operators read.
	told map[string]bool
	// operated holds the names of those objects, by namespace.
	operated map[string][]string
}

// NewMakers reads rendered objects.
func NewMakers(sources []Source) Makers {
	m := Makers{told: map[string]bool{}, operated: map[string][]string{}}
	for _, source := range sources {
		key := source.Key()
		switch {
		case object.IsWorkload(source.Object):
			m.learn("", source.Content(), func(field string) bool {
				return field == "args" || field == "command" || field == "value"
			})
		case key.Kind == "Role":
			m.learn("", source.Content(), func(field string) bool { return field == "resourceNames" })
		case isOperated(key):
			m.learn("", source.Content(), func(string) bool { return true })
			m.operated[key.Namespace] = append(m.operated[key.Namespace], key.Name)
		}
	}
	return m
}

// isOperated is true of a custom object for which an operator may make anything.
func isOperated(key object.Key) bool {
	if key.Group == strings.TrimPrefix(prometheusGroup, ".") {
		return slices.Contains([]string{"Prometheus", "Alertmanager"}, key.Kind)
	}
	return isCustom(key) && customReaders[kindOf(key)] == nil && !strings.HasSuffix(key.Group, ".fluxcd.io")
}

func (m Makers) learn(field string, value any, counts func(field string) bool) {
	switch value := value.(type) {
	case string:
		if counts(field) {
			for word := range strings.FieldsFuncSeq(value, isOutsideName) {
				m.told[word] = true
			}
		}
	case []any:
		for _, item := range value {
			m.learn(field, item, counts)
		}
	case map[string]any:
		for key, item := range value {
			m.learn(key, item, counts)
		}
	}
}

func isOutsideName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '.'
}

// MayMake reports whether something may create or fill in what a reference names.
// A program is told the name of the Secret that it makes, and an operator names things after its custom object.
func (m Makers) MayMake(r Reference) bool {
	if r.Selector != nil {
		return slices.ContainsFunc(r.Selector.Namespaces, func(namespace string) bool { return m.operated[namespace] != nil })
	}
	isNamedAfter := func(name string) bool { return strings.Contains("-"+r.To.Name+"-", "-"+name+"-") }
	return (r.To.Kind == "Secret" || r.To.Kind == "ConfigMap") && m.told[r.To.Name] ||
		r.To.Namespace != "" && slices.ContainsFunc(m.operated[r.To.Namespace], isNamedAfter)
}
