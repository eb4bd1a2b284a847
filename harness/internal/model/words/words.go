// Package words makes text fit for people to read.
package words

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes what a terminal would act on, so that text from a cluster stays text.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteString("  ")
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
