package evidence

import (
	"reflect"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// Scrub hides the secrets in every UnscrubbedText field, however deep, so that a new field cannot be forgotten.
func (r *Run) Scrub() {
	// Each step scrubs all the earlier ones again, and most messages come many times.
	scrubbed := map[string]string{}
	eachText(reflect.ValueOf(r), func(text string) string {
		if _, known := scrubbed[text]; !known {
			scrubbed[text] = secret.HideQuoted(text)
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
