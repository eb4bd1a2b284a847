package evidence

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

var credentials = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{secret.KnownFormat, secret.Redacted},
	{regexp.MustCompile(`(?i)\b(bearer|authorization: basic) [\w.~+/=-]{8,}`), "$1 " + secret.Redacted},
	{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`), secret.Redacted},
	{regexp.MustCompile(`((?:client-key-data|client-certificate-data)"?: *"?)[\w+/=]+`), "$1" + secret.Redacted},
}

// Scrubber hides the data of the Secrets that it has been shown, and anything shaped like a credential.
type Scrubber struct {
	mu     sync.Mutex
	values secret.Values
}

// Learn adds one value of a Secret.
func (s *Scrubber) Learn(value []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values.Add(value)
}

// Text scrubs one string.
func (s *Scrubber) Text(text string) string {
	s.mu.Lock()
	found := s.values.Find(text)
	s.mu.Unlock()
	text = secret.HideInURLs(redact(text, found))
	for _, c := range credentials {
		text = c.pattern.ReplaceAllString(text, c.with)
	}
	return text
}

// Rules are parsed from scrubbed text, and a Secret that holds "postgres" must not spoil one for postgresql.cnpg.io.
var neverHidden = regexp.MustCompile(rbac.Terms + `|` + regexp.QuoteMeta(secret.Redacted))

func redact(text string, found []secret.Span) string {
	if len(found) == 0 {
		return text
	}
	kept := neverHidden.FindAllStringIndex(text, -1)
	slices.SortFunc(found, func(a, b secret.Span) int { return cmp.Compare(a.From, b.From) })
	var out strings.Builder
	end := 0
	for _, span := range found {
		i := sort.Search(len(kept), func(i int) bool { return kept[i][1] >= span.To })
		if i < len(kept) && kept[i][0] <= span.From {
			continue
		}
		if span.From >= end {
			out.WriteString(text[end:span.From] + secret.Redacted)
		}
		end = max(end, span.To)
	}
	return out.String() + text[end:]
}

// Run scrubs every UnscrubbedText field, however deep, so that a new field cannot be forgotten.
func (s *Scrubber) Run(run *Run) {
	// Each step scrubs all the earlier ones again, and most messages come many times.
	scrubbed := map[string]string{}
	eachText(reflect.ValueOf(run), func(text string) string {
		if _, known := scrubbed[text]; !known {
			scrubbed[text] = s.Text(text)
		}
		return scrubbed[text]
	})
}

func eachText(v reflect.Value, replace func(string) string) {
	switch {
	case v.Type() == reflect.TypeFor[UnscrubbedText]() && v.Len() > 0:
		v.SetString(replace(v.String()))
	case v.Kind() == reflect.Pointer && !v.IsNil():
		eachText(v.Elem(), replace)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			eachText(v.Index(i), replace)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				eachText(v.Field(i), replace)
			}
		}
	}
}
