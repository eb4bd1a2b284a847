package evidence

import (
	"cmp"
	"encoding/base64"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	redacted = "[redacted]"
	// Hiding every "true" and "admin" would leave logs unreadable.
	shortestSecret = 6
)

var credentials = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`), redacted},
	{regexp.MustCompile(`(?i)\b(bearer|authorization: basic) [\w.~+/=-]{8,}`), "$1 " + redacted},
	{regexp.MustCompile(`(://)[^/\s:@]*:[^/\s@]+@`), "$1" + redacted + "@"},
	{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`), redacted},
	{regexp.MustCompile(`((?:client-key-data|client-certificate-data)"?: *"?)[\w+/=]+`), "$1" + redacted},
}

// Scrubber hides the data of the Secrets that it has been shown, and anything shaped like a credential.
type Scrubber struct {
	secrets  map[string]bool
	replacer *strings.Replacer
}

// Learn adds one value of a Secret, in the forms that a program might print it.
func (s *Scrubber) Learn(value []byte) {
	if s.secrets == nil {
		s.secrets = map[string]bool{}
	}
	text := strings.TrimSpace(string(value))
	if len(text) < shortestSecret || s.secrets[text] {
		return
	}
	quoted := strconv.Quote(text)
	for _, form := range append(strings.Split(text, "\n"), text, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString(value)) {
		form = strings.TrimSpace(form)
		if len(form) >= shortestSecret {
			s.secrets[form] = true
		}
	}
	s.replacer = nil
}

// Text scrubs one string.
func (s *Scrubber) Text(text string) string {
	if s.replacer == nil {
		var pairs []string
		// Longest first, so that a secret that starts with another is hidden whole.
		for _, secret := range slices.SortedFunc(maps.Keys(s.secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
			pairs = append(pairs, secret, redacted)
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	text = s.replacer.Replace(text)
	for _, c := range credentials {
		text = c.pattern.ReplaceAllString(text, c.with)
	}
	return text
}

// Run scrubs every UnscrubbedText field, however deep, so that a new field cannot be forgotten.
func (s *Scrubber) Run(run *Run) { s.walk(reflect.ValueOf(run)) }

func (s *Scrubber) walk(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[UnscrubbedText]() && v.Len() > 0:
		v.SetString(s.Text(v.String()))
	case v.Kind() == reflect.Pointer && !v.IsNil():
		s.walk(v.Elem())
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			s.walk(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				s.walk(v.Field(i))
			}
		}
	}
}
