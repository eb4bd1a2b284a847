package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

type tokenKind int

const (
	endOfFile tokenKind = iota
	plainText
	startOfOutput
	startOfTag
	endOfTag
	nameToken
	stringToken
	numberToken
	operatorToken
)

type token struct {
	kind tokenKind
	text string
	line int
}

// syntax is what a template's "#jinja2:" line can change.
type syntax struct {
	trimBlocks, lstripBlocks bool
	output, tag, comment     delimiters
}

type delimiters struct{ start, end string }

type lexer struct {
	*renderer
	syntax
	// file is empty for the value of a variable.
	file         string
	source       string
	offset, line int
	tokens       []token
}

func (r *renderer) newLexer(file, source string) *lexer {
	ansibles := syntax{trimBlocks: true, output: delimiters{"{{", "}}"}, tag: delimiters{"{%", "%}"}, comment: delimiters{"{#", "#}"}}
	// Jinja drops one last newline.
	return &lexer{renderer: r, syntax: ansibles, file: file, source: strings.TrimSuffix(source, "\n"), line: 1}
}

func (r *renderer) failAt(file string, line int, format string, args ...any) {
	if file != "" {
		r.at.Store(&input.Pos{File: file, Line: line})
	}
	r.fail(format, args...)
}

func (l *lexer) rest() string { return l.source[l.offset:] }

func (l *lexer) advance(size int) {
	l.line += strings.Count(l.rest()[:size], "\n")
	l.offset += size
}

func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.advance(len(prefix))
	}
	return found
}

func (l *lexer) skipSpace() {
	l.advance(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), unicode.IsSpace)))
}

func (l *lexer) emit(kind tokenKind, text string) {
	l.spend(1)
	l.tokens = append(l.tokens, token{kind, text, l.line})
}

func (l *lexer) template() []token {
	l.header()
	for l.rest() != "" {
		size, next := l.nextTag()
		l.text(size, next)
		line := l.line
		switch {
		case l.rest() == "":
		case next == l.comment:
			l.skipComment()
		case next == l.output:
			l.emit(startOfOutput, next.start)
			l.inside(next)
		default:
			first := len(l.tokens)
			l.emit(startOfTag, next.start)
			closedAt := l.inside(next)
			if tag := l.tokens[first:]; len(tag) == 3 && tag[1].text == "raw" {
				l.tokens = l.tokens[:first]
				l.raw(line, closedAt)
			}
		}
	}
	l.emit(endOfFile, "")
	return l.tokens
}

// header reads a first line such as "#jinja2: lstrip_blocks: True".
func (l *lexer) header() {
	if !l.skip("#jinja2:") {
		return
	}
	switches := map[string]*bool{"trim_blocks": &l.trimBlocks, "lstrip_blocks": &l.lstripBlocks}
	marks := map[string]*string{
		"variable_start_string": &l.output.start, "variable_end_string": &l.output.end,
		"block_start_string": &l.tag.start, "block_end_string": &l.tag.end,
		"comment_start_string": &l.comment.start, "comment_end_string": &l.comment.end,
	}
	line, _, _ := strings.Cut(l.rest(), "\n")
	for setting := range strings.SplitSeq(line, ",") {
		name, text, _ := strings.Cut(setting, ":")
		name = strings.TrimSpace(name)
		given, _ := l.literal(strings.TrimSpace(text))
		mark, _ := given.(string)
		switch {
		case switches[name] != nil && given != nil:
			*switches[name] = l.truth(given)
		case marks[name] != nil && mark != "":
			*marks[name] = mark
		default:
			l.failAt(l.file, 1, "cannot use %q in the #jinja2 line", strings.TrimSpace(setting))
		}
	}
	l.advance(len(line))
	l.skip("\n")
}

// nextTag gives the size of the text before the next tag, output or comment, and that one's delimiters.
func (l *lexer) nextTag() (int, delimiters) {
	rest := l.rest()
	for i := range len(rest) {
		for _, d := range [...]delimiters{l.output, l.tag, l.comment} {
			if rest[i] == d.start[0] && strings.HasPrefix(rest[i:], d.start) {
				return i, d
			}
		}
	}
	return len(rest), delimiters{}
}

// text emits plain text, less the space that the tag after it takes.
func (l *lexer) text(size int, next delimiters) {
	text, after := l.rest()[:size], l.rest()[size+len(next.start):]
	switch {
	case strings.HasPrefix(after, "-"):
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	case l.lstripBlocks && (next == l.tag || next == l.comment) && !strings.HasPrefix(after, "+"):
		before := strings.TrimRight(l.source[:l.offset+size], " \t")
		if before == "" || strings.HasSuffix(before, "\n") {
			text = strings.TrimRight(text, " \t")
		}
	}
	if text != "" {
		l.emit(plainText, text)
	}
	l.advance(size)
}

// close passes over a closing delimiter, if one is next, and the space that it takes.
func (l *lexer) close(d delimiters) bool {
	switch {
	case l.skip("-" + d.end):
		l.skipSpace()
	case d != l.output && l.skip("+"+d.end):
	case !l.skip(d.end):
		return false
	case d != l.output && l.trimBlocks:
		l.skip("\n")
	}
	return true
}

func (l *lexer) skipComment() {
	l.skip(l.comment.start)
	size := strings.Index(l.rest(), l.comment.end)
	if size < 0 {
		l.failAt(l.file, l.line, "%s has no closing %s", l.comment.start, l.comment.end)
	}
	l.advance(max(0, size-1)) // the last character may be a - or a +
	if !l.close(l.comment) {
		l.advance(1)
		l.close(l.comment)
	}
}

// raw emits all up to endraw as text. closedAt is the offset of the raw tag's closing delimiter.
func (l *lexer) raw(line, closedAt int) {
	if l.source[closedAt:l.offset] == l.tag.end+"\n" { // trim_blocks does not apply to this tag
		l.emit(plainText, "\n")
	}
	l.spend(100) // the cost of a regular expression
	endraw := regexp.MustCompile(`(` + regexp.QuoteMeta(l.tag.start) + `[-+]?\s*endraw\s*)[-+]?` + regexp.QuoteMeta(l.tag.end))
	found := endraw.FindStringSubmatchIndex(l.rest())
	if found == nil {
		l.failAt(l.file, line, "raw has no endraw")
	}
	l.text(found[0], l.tag)
	l.advance(found[3] - found[2])
	l.close(l.tag)
}

// inside emits the tokens of a tag or an output, and gives the offset of its closing delimiter.
func (l *lexer) inside(d delimiters) int {
	line, brackets := l.line, 0
	l.skip(d.start)
	if !l.skip("-") {
		l.skip("+")
	}
	for {
		l.skipSpace()
		offset := l.offset
		if l.rest() == "" {
			l.failAt(l.file, line, "%s has no closing %s", d.start, d.end)
		}
		end := token{endOfTag, d.end, l.line}
		if brackets <= 0 && l.close(d) {
			l.tokens = append(l.tokens, end)
			return offset
		}
		if !l.word() {
			character, _ := utf8.DecodeRuneInString(l.rest())
			l.failAt(l.file, l.line, "unexpected %q%s", character, rawHint)
		}
		if last := l.tokens[len(l.tokens)-1]; last.kind == operatorToken {
			brackets += bracketDepth[last.text]
		}
	}
}

const rawHint = "; if the braces are for another program, put them between {% raw %} and {% endraw %}"

var (
	bracketDepth    = map[string]int{"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
	namePattern     = regexp.MustCompile(`^[\pL_][\pL\d_]*`)
	numberPattern   = regexp.MustCompile(`^(0[xX][\da-fA-F_]+|0[oObB][\d_]+|\d[\d_]*(\.\d[\d_]*)?([eE][-+]?\d+)?)`)
	indexPattern    = regexp.MustCompile(`^\d+`)
	operatorPattern = regexp.MustCompile(`^(//|\*\*|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])`)
	escapePattern   = regexp.MustCompile(`(?s)\\([0-7]{1,3}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)`)
)

// word emits the next token of an expression, and reports whether there is one.
func (l *lexer) word() bool {
	kind, pattern := operatorToken, operatorPattern
	switch first := l.rest()[0]; {
	case first == '"' || first == '\'':
		return l.quoted(first)
	case '0' <= first && first <= '9' && l.offset > 0 && l.source[l.offset-1] == '.': // list.0.1
		kind, pattern = numberToken, indexPattern
	case '0' <= first && first <= '9':
		kind, pattern = numberToken, numberPattern
	case first == '_' || first >= utf8.RuneSelf || unicode.IsLetter(rune(first)):
		kind, pattern = nameToken, namePattern
	}
	// The regexp package takes longer the more text it is shown, and no word is this long.
	text := pattern.FindString(l.rest()[:min(len(l.rest()), 256)])
	if text == "" {
		return false
	}
	l.emit(kind, text)
	l.advance(len(text))
	return true
}

// quoted emits a string with its escapes still in it.
func (l *lexer) quoted(quote byte) bool {
	rest := l.rest()
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case quote:
			l.emit(stringToken, rest[1:i])
			l.advance(i + 1)
			return true
		}
	}
	return false
}

// unescape reads a string as Python does, where an unknown escape such as \d stays.
func unescape(text string) string {
	return escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		switch escape[1] {
		case '\n':
			return ""
		case '\'', '"':
			return escape[1:]
		}
		if code, err := strconv.ParseUint(escape[1:], 8, 16); err == nil {
			return string(rune(code))
		}
		if character, _, _, err := strconv.UnquoteChar(escape, 0); err == nil {
			return string(character)
		}
		return escape
	})
}
