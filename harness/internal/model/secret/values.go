package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

const (
	// shortest: hiding every "true" and "admin" would leave logs unreadable.
	shortest = 6
	// longestDumped bounds the values that are also looked for as hexadecimal and decimal bytes.
	longestDumped = 512
)

// Span is text[From:To].
type Span struct{ From, To int }

// Values finds known secrets in text, however a program has printed them. The zero value knows none.
type Values struct {
	isForm map[string]bool
	// forms is by their first bytes.
	forms map[string][]string
	// starts has each form's first two bytes, which saves most look-ups.
	starts *[256][256]bool
}

// Add learns a value, and each of its lines.
func (v *Values) Add(value string) {
	text := strings.TrimSpace(value)
	v.addEncodings([]byte(value))
	if text != value {
		v.addEncodings([]byte(text))
	}
	for line := range strings.Lines(text) {
		v.addForm(strings.TrimSpace(line))
	}
}

// addEncodings adds the forms that unescaping does not undo.
func (v *Values) addEncodings(value []byte) {
	if len(value) < shortest {
		return
	}
	text := string(value)
	v.addForm(strings.TrimSpace(text))
	// In a form's body; in quotes in YAML or SQL, in CSV, and in two styles of the shell's.
	for _, r := range [][2]string{{" ", "+"}, {`'`, `''`}, {`"`, `""`}, {`'`, `'\''`}, {`'`, `'"'"'`}} {
		if strings.Contains(text, r[0]) {
			v.addForm(strings.ReplaceAll(text, r[0], r[1]))
		}
	}
	v.addBase64(value)
	if len(value) <= longestDumped {
		v.addForm(hex.EncodeToString(value))
		v.addForm(fmt.Sprintf("%X", value))
		v.addForm(strings.Trim(fmt.Sprintf("%d", value), "[]"))
	}
}

func (v *Values) addBase64(value []byte) {
	whole := base64.StdEncoding.EncodeToString(value)
	v.addForm(whole)
	const wrappedAt = 76 // by the base64 command
	for line := range slices.Chunk([]byte(whole), wrappedAt) {
		if len(line) >= 2*shortest {
			v.addForm(string(line))
		}
	}
	// Within a longer text, such as user:password, the value may begin at any byte of a group of three.
	// The characters at each end depend on its neighbours too.
	for before := range 3 {
		shifted := append(bytes.Repeat([]byte{0}, before), value...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			v.addForm(encoding.EncodeToString(shifted)[(before*8+5)/6 : len(shifted)*8/6])
		}
	}
}

func (v *Values) addForm(form string) {
	if len(form) < shortest || v.isForm[form] {
		return
	}
	if v.isForm == nil {
		*v = Values{map[string]bool{}, map[string][]string{}, new([256][256]bool)}
	}
	v.isForm[form], v.starts[form[0]][form[1]] = true, true
	v.forms[form[:shortest]] = append(v.forms[form[:shortest]], form)
}

// Find gives the places of the secrets in a text. They may overlap, and are in no order.
func (v *Values) Find(text string) []Span {
	if v.isForm == nil {
		return nil
	}
	var found []Span
	for _, reading := range readings(text) {
		for at := 0; at+shortest <= len(reading.text); at++ {
			rest := reading.text[at:]
			if !v.starts[rest[0]][rest[1]] {
				continue
			}
			for _, form := range v.forms[rest[:shortest]] {
				if length := matchAt(reading.text, at, form); length > 0 {
					found = append(found, Span{reading.original(at), reading.original(at + length)})
				}
			}
		}
	}
	return found
}

// matchAt gives the length of a form at a place in a text, or 0. A word is not found within a longer word. The start of
// a form is found where a message has cut it short.
func matchAt(text string, at int, form string) int {
	end := at
	for end < len(text) && end-at < len(form) && text[end] == form[end-at] {
		end++
	}
	if end-at < len(form) {
		isCut := strings.HasPrefix(text[end:], "...") || strings.HasPrefix(text[end:], "…")
		if !isCut {
			return 0
		}
	} else if IsWord(form) && (isLetterOrDigit(text, at-1) || isLetterOrDigit(text, end)) {
		return 0
	}
	return end - at
}

func isLetterOrDigit(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
