package scan

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const exportAdvice = "export whole events as JSON (gcloud logging read --format=json, aws logs filter-log-events, " +
	"az monitor log-analytics query --output json)"

// file is one input as it is read. It keeps track of all that would make "nothing found" untrue.
type file struct {
	name string
	log  *audit.Log
	text scalars
	// before is the log's counts when this file began.
	before struct{ events, decided, unexplained int }
	lines  int
	signs  eventSigns
	// partial counts the events that were not read whole.
	partial int
	// The first line with each of these, or 0: a partial event that was no denial; one that does not show whether
	// it was, and a second such; one that was; binary data.
	allowedAt, unknownAt, secondUnknownAt, refusedAt, binaryAt int
	// first and last are the file's outermost characters.
	first, last byte
}

func newFile(name string, log *audit.Log, text *prose) *file {
	f := &file{name: name, log: log, text: scalars{prose: text}}
	f.before.events, f.before.decided, f.before.unexplained = log.Events, log.Decided, log.Unexplained
	return f
}

func (f *file) events() int { return f.log.Events - f.before.events }

func (f *file) problem(line int, message string) error {
	return input.Problems{{Pos: input.Pos{File: f.name, Line: line}, Message: message}}
}

func (f *file) read(ctx context.Context, from io.Reader) error {
	text, err := openText(from)
	if err != nil {
		return f.problem(0, err.Error())
	}
	s := splitter{file: f, line: 1}
	for chunks := 0; !errors.Is(err, io.EOF); chunks++ {
		if chunks%256 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var chunk []byte
		chunk, err = text.ReadSlice('\n')
		isPart := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !isPart && !errors.Is(err, io.EOF) {
			return f.problem(f.lines+1, err.Error())
		}
		f.count(chunk, s.midLine)
		if err := s.write(chunk, !isPart); err != nil {
			return f.problem(s.line, err.Error())
		}
	}
	s.flush(len(s.pending))
	f.text.flush()
	f.text.prose.end()
	return f.unread()
}

func (f *file) count(chunk []byte, midLine bool) {
	if len(chunk) > 0 && !midLine {
		f.lines++
	}
	chunk = bytes.TrimSuffix(bytes.TrimSpace(chunk), []byte(","))
	if len(chunk) == 0 {
		return
	}
	// Neither [INFO] nor a wrapped message begins a document.
	opensObject := chunk[0] == '{' && chunk[len(chunk)-1] != '}'
	if f.last == 0 && (len(chunk) == 1 || bytes.HasPrefix(chunk, []byte(`[{"`)) || opensObject) {
		f.first = chunk[0]
	}
	f.last = chunk[len(chunk)-1]
}

// addText takes a line, or what an event has left of one.
func (f *file) addText(text []byte, line int) {
	note := func(at *int) {
		if *at == 0 {
			*at = line
		}
	}
	if bytes.Contains(text, []byte(gzipMagic)) {
		note(&f.binaryAt)
	}
	found := false
	for part := range bytes.SplitSeq(bytes.TrimRight(text, "\r\n"), []byte("\r")) {
		found = f.text.add(string(bytes.TrimRight(part, " \t"))) || found
	}
	if !f.signs.see(text, line, f.events() > 0) {
		return
	}
	f.partial++
	switch {
	case found && bytes.Contains(text, []byte(`"auditID"`)): // pasted in part, and its message says it all
	case refusalSign.Match(text):
		note(&f.refusedAt)
	case answerSign.Match(text):
		note(&f.allowedAt)
	case line > 1 || f.events() > 0:
		if f.unknownAt > 0 {
			note(&f.secondUnknownAt)
		}
		note(&f.unknownAt)
	default:
		note(&f.allowedAt) // the log was cut within its first event
	}
}

// unread refuses a file in which a denial may have been missed. It lets pass an event that is cut short, if that
// was no denial or is the last, as in a log that was copied while it was being written.
func (f *file) unread() error {
	isCutShort := f.first == '[' && f.last != ']' || f.first == '{' && f.last != '}'
	switch {
	case f.binaryAt > 0:
		return f.problem(f.binaryAt, "gzipped data follows the text; name each file by itself")
	case f.events() == 0 && f.allowedAt+f.unknownAt+f.refusedAt > 0:
		return f.problem(firstOf(f.allowedAt, f.unknownAt, f.refusedAt),
			"it holds audit events in a shape that cannot be read; "+exportAdvice)
	case f.refusedAt > 0, f.secondUnknownAt > 0, f.unknownAt > 0 && f.unknownAt < f.lines:
		return f.problem(firstOf(f.refusedAt, f.unknownAt),
			"an audit event here cannot be read, and may be a denial; fix or delete it, or "+exportAdvice)
	case f.events() > 0 && isCutShort:
		return f.problem(f.lines, "the JSON ends before it is closed, so events are missing; export it again")
	case f.log.Unexplained > f.before.unexplained && f.log.Decided == f.before.decided:
		return f.problem(0, "its 403s have neither annotations nor a message, so nothing says who refused them; "+exportAdvice)
	}
	return nil
}

// firstOf gives the lowest line that is not 0.
func firstOf(lines ...int) (first int) {
	for _, line := range lines {
		if line > 0 && (first == 0 || line < first) {
			first = line
		}
	}
	return first
}
