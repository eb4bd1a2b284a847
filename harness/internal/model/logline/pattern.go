package logline

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// routine matches what healthy programs log as errors: a lost race for a write, a request that was called off, and a
// client that connects and leaves, as a probe does.
var routine = regexp.MustCompile(`(?i)the object has been modified|context cancell?ed|` +
	`TLS handshake error.*(?:EOF|reset)|` +
	`connection reset by peer|broken pipe|incomplete startup packet|http2: client connection (?:force )?closed`)

// IsRoutine reports whether an error line says nothing of a fault, however often it comes.
func IsRoutine(line string) bool { return routine.MatchString(line) }

var (
	// Kubernetes makes its suffixes without vowels, and some have no digit either.
	suffix = regexp.MustCompile(`-[b-df-hj-np-tv-xz2-9]{5,10}\b`)
	// A source file's name changes between versions, as its line numbers do.
	location = regexp.MustCompile(`[\w./@-]+\.(?:go|py|java|js|rs|cc?):\d+`)
	// These tell the time, or are part of a format and not of the message.
	formatWords = strings.Fields("mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec am pm utc " +
		"ts time timestamp level lvl severity msg message caller logger err error")
)

// Pattern is the same for two lines that differ only in times, numbers, addresses, generated names or their format.
func Pattern(line string) string {
	line, _, _ = strings.Cut(line, `"stacktrace"`)
	line = suffix.ReplaceAllString(location.ReplaceAllString(strings.ToLower(line), ""), "")
	words := strings.FieldsFunc(line, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
	words = slices.DeleteFunc(words, func(word string) bool {
		isHex := strings.Trim(word, "abcdef") == ""
		return isHex || strings.ContainsFunc(word, unicode.IsDigit) || slices.Contains(formatWords, word)
	})
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}
