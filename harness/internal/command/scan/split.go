package scan

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const (
	// longestLine is far above any that an API server or a container runtime writes. It bounds one event too.
	// A line of many events may be of any length.
	longestLine = 16 << 20
	// deepest is how many strings within strings an event may be in.
	deepest = 4
)

var errLongLine = fmt.Errorf("a line longer than the limit of %d MiB", longestLine>>20)

// splitter parts a stream into audit events and lines of other text. It knows no wrapper by name: an event is any
// JSON object with an event's keys, wherever it stands, also inside a JSON string. Nothing around it need be JSON.
type splitter struct {
	file  *file
	depth int
	// line is that of the start of pending.
	line int
	// pending is read, and not yet known to be an event or text. scanned is how much of it was looked at.
	pending []byte
	scanned int
	// open holds the offsets of the braces that are not closed yet.
	open []int
	// eventDepth is len(open) within the outermost object that has an event's key, or 0.
	eventDepth int
	// stringStart is the offset just after an open quote, or 0.
	stringStart int
	midLine     bool
}

// write takes one line with its end, or a part of a line.
func (s *splitter) write(chunk []byte, endsLine bool) error {
	isWhole := endsLine && !s.midLine
	s.midLine = !endsLine
	if isWhole {
		chunk = withoutCSVQuoting(chunk)
		if s.takeWhole(bytes.TrimSpace(chunk)) {
			s.advance(bytes.Count(chunk[max(0, len(chunk)-1):], []byte("\n")))
			return nil
		}
	}
	s.pending = append(s.pending, chunk...)
	s.scan()
	if len(s.pending) <= longestLine {
		if endsLine && len(s.open) == 0 {
			s.flush(len(s.pending))
		}
		return nil
	}
	// A stray brace was never closed, or a wrapper holds no event.
	lineEnd := bytes.LastIndexByte(s.pending[:longestLine/2], '\n')
	if lineEnd < 0 {
		lineEnd = bytes.IndexByte(s.pending[:longestLine], '\n')
	}
	if lineEnd < 0 {
		return errLongLine
	}
	s.flush(lineEnd + 1)
	return nil
}

// takeWhole reads a line that is one event, as most are, or one batch in base64.
func (s *splitter) takeWhole(line []byte) bool {
	isObject := bytes.HasPrefix(line, []byte("{")) && bytes.HasSuffix(line, []byte("}"))
	if s.eventDepth > 0 && !bytes.HasPrefix(line, []byte(`{"kind":"Event"`)) {
		return false
	}
	if isObject && s.file.log.Add(line) {
		s.flush(len(s.pending))
		return true
	}
	return len(s.pending) == 0 && s.readWithin(fromBase64(line))
}

func (s *splitter) scan() {
	for s.scanned < len(s.pending) {
		at, b := s.scanned, s.pending[s.scanned]
		s.scanned++
		switch {
		case s.stringStart > 0 && b == '\n': // no JSON has that
			s.flush(s.scanned)
		case s.stringStart > 0 && b == '\\' && s.scanned == len(s.pending):
			s.scanned-- // what it escapes is in the next chunk
			return
		case s.stringStart > 0 && b == '\\' && s.pending[s.scanned] != '\n':
			s.scanned++
		case s.stringStart > 0 && b == '"':
			s.endString(at)
		case s.stringStart > 0:
		case b == '"':
			s.stringStart = s.scanned
		case b == '{':
			s.open = append(s.open, at)
		case b == '}' && len(s.open) > 0:
			s.endObject()
		}
	}
}

var escapedEventKey = regexp.MustCompile(`(auditID|protoPayload|AuditId)\\`)

func (s *splitter) endString(end int) {
	start := s.stringStart
	content := s.pending[start:end]
	s.stringStart = 0
	if s.eventDepth > 0 {
		return
	}
	if audit.IsEventKey(content) {
		s.eventDepth = len(s.open)
		return
	}
	inner := fromBase64(content)
	var text string
	if bytes.IndexByte(content, '\\') >= 0 && escapedEventKey.Match(content) && json.Unmarshal(s.pending[start-1:end+1], &text) == nil {
		inner = []byte(text)
	}
	if inner != nil && s.depth < deepest {
		s.flush(start - 1)
		s.readWithin(inner)
		s.drop(s.scanned)
	}
}

func (s *splitter) endObject() {
	start, isEvent := s.open[len(s.open)-1], s.eventDepth == len(s.open)
	s.open = s.open[:len(s.open)-1]
	if !isEvent {
		return
	}
	s.eventDepth = 0
	object := s.pending[start:s.scanned]
	isRead := s.file.log.Add(object)
	if !isRead && bytes.Contains(object, []byte("\n")) {
		isRead = s.file.log.Add(withoutPrefixes(object))
	}
	if isRead {
		s.flush(start)
		s.drop(s.scanned)
	}
}

// withoutPrefixes takes a time or a pod's name off the lines of a pretty-printed object. Each of those
// begins with a quote, or is one word, such as a brace.
func withoutPrefixes(object []byte) []byte {
	first, rest, _ := bytes.Cut(object, []byte("\n"))
	bare := bytes.Clone(first)
	for line := range bytes.Lines(rest) {
		line = bytes.TrimSpace(line)
		start := bytes.IndexByte(line, '"')
		if start < 0 {
			start = bytes.LastIndexAny(line, " \t:") + 1
		}
		bare = append(bare, line[start:]...)
	}
	return bare
}

// readWithin reads the content of a string, if there is any, as if it were a file of its own.
func (s *splitter) readWithin(content []byte) bool {
	if content == nil || s.depth >= deepest {
		return false
	}
	inner := splitter{file: s.file, depth: s.depth + 1, line: s.line}
	for line := range bytes.Lines(content) {
		_ = inner.write(line, true) // content is within the limit already
	}
	inner.flush(len(inner.pending))
	return true
}

// flush gives up the start of pending as text.
func (s *splitter) flush(end int) {
	for line := range bytes.Lines(s.pending[:end]) {
		s.file.addText(line, s.line)
		s.advance(bytes.Count(line[len(line)-1:], []byte("\n")))
	}
	s.forget(end)
}

// drop forgets the start of pending, which was read as an event.
func (s *splitter) drop(end int) {
	s.advance(bytes.Count(s.pending[:end], []byte("\n")))
	s.forget(end)
}

func (s *splitter) forget(end int) {
	s.pending, s.scanned, s.stringStart = s.pending[end:], s.scanned-end, max(0, s.stringStart-end)
	gone := 0
	for gone < len(s.open) && s.open[gone] < end {
		gone++
	}
	s.open, s.eventDepth = s.open[gone:], max(0, s.eventDepth-gone)
	for i := range s.open {
		s.open[i] -= end
	}
}

// advance counts the file's lines, and not those within a string.
func (s *splitter) advance(lines int) {
	if s.depth == 0 {
		s.line += lines
	}
}

// withoutCSVQuoting undoes the doubled quotes of a row that has an event in one field.
func withoutCSVQuoting(line []byte) []byte {
	if bytes.HasPrefix(line, []byte(`{"`)) || !bytes.Contains(line, []byte(`auditID""`)) {
		return line
	}
	start := max(0, bytes.Index(line, []byte(`{""`)))
	return bytes.ReplaceAll(line[start:], []byte(`""`), []byte(`"`))
}

// fromBase64 gives the JSON that a CloudWatch subscription or Pub/Sub has encoded, or nil.
func fromBase64(text []byte) []byte {
	isGzip := bytes.HasPrefix(text, []byte("H4sI"))
	if !isGzip && !bytes.HasPrefix(text, []byte("eyJ")) {
		return nil
	}
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err == nil && isGzip {
		data, err = gunzip(data)
	}
	// Other such strings are tokens and Secrets, which are better left unread.
	isLog := bytes.Contains(data, []byte(`"logEvents"`)) || bytes.Contains(data, []byte(`"insertId"`)) ||
		bytes.Contains(data, []byte(`"auditID`))
	if err != nil || !isLog {
		return nil
	}
	return data
}

func gunzip(data []byte) ([]byte, error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return input.ReadAll(unpacked, longestLine)
}
