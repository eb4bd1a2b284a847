package secret

import (
	"encoding/json"
	"html"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

// mostLayers allows for a URL in a quoted error in a JSON log line.
const mostLayers = 3

// reading is a text with some layers of escapes undone.
type reading struct {
	text string
	// of is what it was read from, or nil. shifts say where the two part, in order.
	of     *reading
	shifts []shift
}

// shift is the end of an escape, in a reading and in what that was read from.
type shift struct{ here, there int }

// original gives an offset in the text as it was written.
func (r *reading) original(at int) int {
	if r.of == nil {
		return at
	}
	if next := sort.Search(len(r.shifts), func(i int) bool { return r.shifts[i].here > at }); next > 0 {
		at += r.shifts[next-1].there - r.shifts[next-1].here
	}
	return r.of.original(at)
}

// escaping is one way to write characters. Programs differ in which ones they escape, so there is no listing the forms.
type escaping struct {
	lead byte
	// read gives what the escape at the start of a text stands for, and its length, or 0 if there is none.
	read func(text string) (meaning string, length int)
}

var escapings = []escaping{{'\\', readBackslash}, {'%', readPercent}, {'&', readEntity}}

// readings gives the text, and what it is with its escapes undone in each order. A secret may itself look escaped,
// so each step on the way is kept.
func readings(text string) []*reading {
	all := []*reading{{text: text}}
	layer := all
	for range mostLayers {
		start := len(all)
		for _, r := range layer {
			for _, e := range escapings {
				next := e.undo(r)
				if next != nil && !slices.ContainsFunc(all, func(other *reading) bool { return other.text == next.text }) {
					all = append(all, next)
				}
			}
		}
		layer = all[start:]
	}
	return all
}

// undo gives nil if there is no such escape.
func (e escaping) undo(r *reading) *reading {
	next := &reading{of: r}
	var text strings.Builder
	copied := 0
	for at := 0; ; {
		i := strings.IndexByte(r.text[at:], e.lead)
		if i < 0 {
			break
		}
		at += i
		meaning, length := e.read(r.text[at:])
		if length == 0 {
			at++
			continue
		}
		text.WriteString(r.text[copied:at])
		text.WriteString(meaning)
		at += length
		copied, next.shifts = at, append(next.shifts, shift{text.Len(), at})
	}
	if copied == 0 {
		return nil
	}
	next.text = text.String() + r.text[copied:]
	return next
}

var (
	surrogatePair = regexp.MustCompile(`^\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w`)
	entity        = regexp.MustCompile(`^&#?\w{2,8};`)
)

// readBackslash reads the escapes of JSON, Go, Python and the shell.
func readBackslash(text string) (meaning string, length int) {
	if strings.HasPrefix(text, `\ud`) || strings.HasPrefix(text, `\uD`) {
		if pair := surrogatePair.FindString(text); pair != "" && json.Unmarshal([]byte(`"`+pair+`"`), &meaning) == nil {
			return meaning, len(pair)
		}
	}
	r, isRune, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err == nil && isRune:
		return string(r), len(text) - len(rest)
	case err == nil:
		return string([]byte{byte(r)}), len(text) - len(rest)
	case len(text) > 1 && text[1] < utf8.RuneSelf:
		return text[1:2], 2
	}
	return "", 0
}

func readPercent(text string) (meaning string, length int) {
	if len(text) < 3 {
		return "", 0
	}
	b, err := strconv.ParseUint(text[1:3], 16, 8)
	if err != nil {
		return "", 0
	}
	return string([]byte{byte(b)}), 3
}

func readEntity(text string) (meaning string, length int) {
	written := entity.FindString(text)
	meaning = html.UnescapeString(written)
	if meaning == written {
		return "", 0
	}
	return meaning, len(written)
}
