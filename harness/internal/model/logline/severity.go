// Package logline reads one line of a program's log: how grave it is, and what stays the same when it repeats.
package logline

import (
	"regexp"
	"strconv"
	"strings"
)

// Severity grows with how likely a line is to explain a fault.
type Severity int

// The severities.
const (
	Ordinary Severity = iota
	// Failure is a line with no level of its own, whose words tell of a failure.
	Failure
	Error
	Fatal
	Panic
)

var levels = map[string]Severity{
	"trace": Ordinary, "trc": Ordinary, "debug": Ordinary, "dbg": Ordinary, "d": Ordinary,
	"info": Ordinary, "inf": Ordinary, "information": Ordinary, "notice": Ordinary, "note": Ordinary, "i": Ordinary,
	"warn": Ordinary, "wrn": Ordinary, "warning": Ordinary, "w": Ordinary,
	"log": Ordinary, "detail": Ordinary, "hint": Ordinary, "statement": Ordinary, "context": Ordinary,
	"error": Error, "err": Error, "eror": Error, "erro": Error, "severe": Error, "e": Error,
	"fatal": Fatal, "fata": Fatal, "ftl": Fatal, "crit": Fatal, "critical": Fatal, "emerg": Fatal, "alert": Fatal,
	"f":     Fatal,
	"panic": Panic, "dpanic": Panic,
}

// levelForms each capture a level as some logging library writes it.
var levelForms = []*regexp.Regexp{
	// klog and glog
	regexp.MustCompile(`^([IWEF])\d{4} \d\d:`),
	// Go's runtime, and command-line tools
	regexp.MustCompile(`^(?i)(panic|fatal|error)(?: error)?:`),
	// JSON, with MongoDB's "s"
	regexp.MustCompile(`(?i)"(?:level|lvl|severity|levelname|log\.level|loglevel|@level|s|l)" ?: ?"?(\w+)`),
	// logfmt
	regexp.MustCompile(`(?:^|\s)(?:level|lvl|severity)="?(\w+)`),
}

var (
	// levelWord is a level near the start of a line: in capitals, in brackets as nginx has it, or between zap's tabs.
	levelWord = regexp.MustCompile(`\b([A-Z]{3,11})\b|\[(?:\w*:)?(\w+) *\]|\t([a-z]+)\t| ([IWEF])[!|] | ([IWEF]) \| `)
	colour    = regexp.MustCompile("\x1b\\[[0-9;]*m")

	failureWords = regexp.MustCompile(`(?i)\b(errors?|failed|failure|cannot|can't|could not|couldn't|unable to|refused|` +
		`denied|forbidden|unauthorized|timed out|no such|invalid|not defined|unknown (?:flag|option|command)|` +
		`unrecognized|out of memory|fatal)\b|[a-z](?:Exception|Error)\b`)
	// These count errors, or say that there was none.
	noFailure = regexp.MustCompile(`(?i)\b(?:0|no|without) (?:errors?|failed|failures?)\b|` +
		`\b(?:errors?|err|failed|failures?)"?[=:] ?(?:0\b|<?nil|null|none|false|""|\[\])`)
	// A line of a stack trace or of an access log may hold any word.
	traceOrRequest = regexp.MustCompile(`^\s|^\S+\(.*\)$| HTTP/[\d.]+" [1-4]\d\d`)
)

// prefixLength is how far into a line a level that stands alone is looked for.
const prefixLength = 80

// Plain takes the terminal's colours out of a line.
func Plain(line string) string {
	if !strings.Contains(line, "\x1b") {
		return line
	}
	return colour.ReplaceAllString(line, "")
}

// SeverityOf believes the level that a line states. An info line may well hold the word error.
func SeverityOf(line string) Severity {
	for _, form := range levelForms {
		if match := form.FindStringSubmatch(line); match != nil {
			if severity, known := levelOf(match[1]); known {
				return severity
			}
		}
	}
	for _, match := range levelWord.FindAllStringSubmatch(line[:min(len(line), prefixLength)], -1) {
		if severity, known := levels[strings.ToLower(strings.Join(match[1:], ""))]; known {
			return severity
		}
	}
	if !traceOrRequest.MatchString(line) && failureWords.MatchString(noFailure.ReplaceAllString(line, "")) {
		return Failure
	}
	return Ordinary
}

// levelOf also reads the numbers of pino and bunyan.
func levelOf(word string) (_ Severity, known bool) {
	if number, err := strconv.Atoi(word); err == nil {
		return map[int]Severity{50: Error, 60: Fatal}[number], true
	}
	severity, known := levels[strings.ToLower(word)]
	return severity, known
}
