package secret

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Redacted stands in for a secret.
const Redacted = "[redacted]"

// Hide hides the credentials that were learned, and all that is shaped like one. It is for any text, since it leaves
// names and ordinary words alone.
func Hide(text string) string {
	mu.RLock()
	defer mu.RUnlock()
	return hideShapes(known.redact(text, &known.credentials))
}

// HideQuoted is Hide for the words of others: logs, errors and the values of fields. It also hides the values that may
// be harmless, such as a Secret's user name.
func HideQuoted(text string) string {
	mu.RLock()
	defer mu.RUnlock()
	return hideShapes(known.redact(text, &known.all))
}

// HideError is HideQuoted for an error or a warning, in which another library may have quoted its input.
func HideError(text string) string { return HideQuoted(WithoutInput(text)) }

// Rules are parsed from redacted text, and a Secret that holds "clusters" must not spoil a rule for that resource.
var neverHidden = regexp.MustCompile(rbac.Terms + `|` + regexp.QuoteMeta(Redacted))

func (k *knowledge) redact(text string, values *Values) string {
	found := slices.DeleteFunc(values.Find(text), func(s Span) bool {
		return k.isPublic(text[s.From:s.To]) || k.isPartOfName(text, s)
	})
	if len(found) == 0 {
		return text
	}
	kept := neverHidden.FindAllStringIndex(text, -1)
	slices.SortFunc(found, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	var out strings.Builder
	end := 0
	for _, span := range found {
		i := sort.Search(len(kept), func(i int) bool { return kept[i][1] >= span.To })
		if i < len(kept) && kept[i][0] <= span.From {
			continue
		}
		if span.From >= end {
			out.WriteString(text[end:span.From] + Redacted)
		}
		end = max(end, span.To)
	}
	return out.String() + text[end:]
}

// shapes are credentials that need not be learned. A pattern runs only on a text that has one of its hints.
var shapes = []struct {
	hints   []string
	pattern *regexp.Regexp
	with    string
}{
	{tokenStarts, KnownFormat, Redacted},
	{
		// The token must have more than lower-case letters, which leaves "bearer authentication" alone.
		[]string{"earer ", "EARER ", "asic "},
		regexp.MustCompile(`\b((?i:bearer|authorization: basic)) ` +
			`(?:[\w.~+/=-]{7,}[\dA-Z_=+/-][\w.~+/=-]*|[a-z.]{0,7}[\d_=+/-][\w.~+/=-]{7,}|[\w.~+/=-]{20,})`),
		"$1 " + Redacted,
	},
	{
		[]string{"PRIVATE KEY-----"},
		regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`), Redacted,
	},
	{
		[]string{"client-key-data", "client-certificate-data"},
		regexp.MustCompile(`((?:client-key-data|client-certificate-data)"?: *"?)[\w+/=]+`), "$1" + Redacted,
	},
}

func hideShapes(text string) string {
	text = hideInURLs(text)
	for _, shape := range shapes {
		if containsAny(text, shape.hints...) {
			text = shape.pattern.ReplaceAllString(text, shape.with)
		}
	}
	return text
}

// HideIn gives a copy of a result in which every string has been through Hide. A result is redacted before it becomes
// JSON, XML or HTML, so that no escape can disguise a secret, and no redaction can break the syntax.
func HideIn[T any](result T) T {
	hidden := map[string]string{} // most strings come many times
	replaceStrings(reflect.ValueOf(&result).Elem(), func(text string) string {
		if _, seen := hidden[text]; !seen {
			hidden[text] = Hide(text)
		}
		return hidden[text]
	})
	return result
}

// replaceStrings changes v, and copies all that v points to before it changes that.
func replaceStrings(v reflect.Value, replace func(string) string) {
	replaced := func(original reflect.Value) reflect.Value {
		copied := reflect.New(original.Type()).Elem()
		copied.Set(original)
		replaceStrings(copied, replace)
		return copied
	}
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() || field.Anonymous {
				replaceStrings(v.Field(i), replace)
			}
		}
	case !v.CanSet() || v.IsZero():
	case v.Kind() == reflect.String:
		v.SetString(replace(v.String()))
	case v.Kind() == reflect.Pointer:
		v.Set(replaced(v.Elem()).Addr())
	case v.Kind() == reflect.Interface:
		v.Set(replaced(v.Elem()))
	case v.Kind() == reflect.Slice:
		items := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(items, v)
		for i := range items.Len() {
			replaceStrings(items.Index(i), replace)
		}
		v.Set(items)
	case v.Kind() == reflect.Map:
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(replaced(key), replaced(value))
		}
		v.Set(entries)
	}
}

// auditString matches each string of an audit event. A key has its colon, and the object's name is left whole.
var auditString = regexp.MustCompile(`"objectRef":\{[^{}]*\}|"(?:[^"\\\n]|\\.)*":?`)

// HideInAuditLog is HideQuoted for lines of JSON, which stay valid.
func HideInAuditLog(lines string) string {
	return auditString.ReplaceAllStringFunc(lines, func(found string) string {
		var text string
		if json.Unmarshal([]byte(found), &text) != nil || HideQuoted(text) == text {
			return found
		}
		quoted, _ := json.Marshal(HideQuoted(text)) // a string always can be
		return string(quoted)
	})
}
