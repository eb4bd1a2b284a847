// Package words makes text fit for people to read.
package words

import (
	"fmt"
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

// Plural gives a count with its noun, such as "1 pod" or "2 pods".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
