package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/input"
)

var (
	separator = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	// YAML takes all three for the end of a line.
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// eachDocument gives use each YAML document or JSON value in a file, as JSON, with the place where it starts.
func eachDocument(file string, data []byte, problems *input.Problems, use func(input.Pos, json.RawMessage)) {
	var (
		document []byte
		start    = input.Pos{File: file, Line: 1}
		number   int
	)
	flush := func() {
		values, err := toJSON(document)
		if err != nil {
			*problems = append(*problems, input.SyntaxProblem(start, err))
		}
		for _, value := range values {
			use(start, value)
		}
	}
	for line := range bytes.Lines([]byte(lineEnds.Replace(string(input.ToUTF8(data))))) {
		number++
		if separator.Match(line) {
			flush()
			document, line = nil, bytes.TrimLeft(line[3:], " \t")
		}
		// A document starts at its first content, which is where a reader would look for it.
		if text := bytes.TrimSpace(line); len(document) == 0 {
			if len(text) == 0 || text[0] == '#' || text[0] == '%' {
				continue
			}
			start.Line = number
		}
		document = append(document, line...)
	}
	flush()
}

// toJSON reads a run of JSON values itself, since the YAML library would drop all but the first.
func toJSON(document []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for stream := json.NewDecoder(bytes.NewReader(document)); ; {
		var value json.RawMessage
		switch err := stream.Decode(&value); {
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil && len(values) > 0 && values[0][0] == '{' && !isComment(document[stream.InputOffset():]):
			return nil, err
		case err != nil:
			if value, err = yaml.YAMLToJSON(document); err != nil {
				return nil, err
			}
			return []json.RawMessage{value}, nil
		}
		values = append(values, value)
	}
}

func isComment(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("#")) }
