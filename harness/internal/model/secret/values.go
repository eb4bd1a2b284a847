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
	added, isForm map[string]bool
	// forms is by their first bytes.
	forms map[string][]string
	// starts has each form's first two bytes, which saves most look-ups.
	starts *[256][256]bool
}

// Add learns a value, each of its lines, and the passwords within it if it is a file or a URL.
func (v *Values) Add(value []byte) {
	text := strings.TrimSpace(string(value))
	if len(text) < shortest || v.added[string(value)] {
		return
	}
	if v.added == nil {
		*v = Values{map[string]bool{}, map[string]bool{}, map[string][]string{}, new([256][256]bool)}
	}
	v.added[string(value)] = true
	v.addEncodings(value)
	v.addEncodings([]byte(text))
	for line := range strings.Lines(text) {
		v.addForm(strings.TrimSpace(line))
	}
	for _, inner := range Inside(text) {
		v.addEncodings([]byte(inner))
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
	v.isForm[form], v.starts[form[0]][form[1]] = true, true
	v.forms[form[:shortest]] = append(v.forms[form[:shortest]], form)
}

// Find gives the places of the secrets in a text. They may overlap, and are in no order.
func (v *Values) Find(text string) []Span {
	if v.added == nil {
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
				if strings.HasPrefix(rest, form) {
					found = append(found, Span{reading.original(at), reading.original(at + len(form))})
				}
			}
		}
	}
	return found
}
