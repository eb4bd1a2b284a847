package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

var (
	separator = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
	// YAML takes all three for the end of a line.
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// document is the text of one in a YAML file, from its first content, which is where a reader would look for it.
type document struct {
	start input.Pos
	text  []byte
}

func documents(file string, data []byte) iter.Seq[document] {
	return func(yield func(document) bool) {
		d, number := document{start: input.Pos{File: file, Line: 1}}, 0
		for line := range bytes.Lines([]byte(lineEnds.Replace(string(input.ToUTF8(data))))) {
			number++
			line = bytes.TrimPrefix(line, []byte("\ufeff")) // cat leaves one at the start of each file
			if separator.Match(line) {
				if !yield(d) {
					return
				}
				d.text, line = nil, bytes.TrimLeft(line[3:], " \t")
			}
			if content := bytes.TrimSpace(line); len(d.text) == 0 {
				if len(content) == 0 || content[0] == '#' || content[0] == '%' {
					continue
				}
				d.start.Line = number
			}
			d.text = append(d.text, line...)
		}
		yield(d)
	}
}

// eachDocument gives use each YAML document or JSON value in a file, as JSON, with the place where it starts.
// It learns their secrets first, since any later error may quote one.
func eachDocument(file string, data []byte, problems *input.Problems, use func(input.Pos, json.RawMessage)) {
	secret.LearnPath(file)
	for d := range documents(file, data) {
		values, err := toJSON(d.text)
		if err != nil {
			*problems = append(*problems, input.ExplainSyntax(d.start, d.text, err))
		} else {
			input.CheckIndentation(d.start, d.text, problems)
		}
		for _, value := range values {
			var data any
			_ = json.Unmarshal(value, &data) // toJSON gives only valid JSON
			secret.Learn(data)
			use(d.start, value)
		}
	}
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

// overlooked finds the places where the YAML library drops an object with no error: it stops at the end of
// a document's first value, and of a repeated key it keeps the last.
func overlooked(file string, data []byte) (problems input.Problems) {
	for d := range documents(file, data) {
		if line := d.secondObject(); line > 0 {
			problems.Add(input.Pos{File: file, Line: line}, "a second object starts here, and would replace the first; put --- before it")
		} else if d.endsEarly() {
			problems.Add(d.start, "more text follows this document's first value; check its indentation, or put --- between objects")
		}
	}
	return problems
}

var objectKey = regexp.MustCompile(`^["']?(apiVersion|kind|metadata)["']?\s*:(\s|$)`)

// secondObject gives the line where one starts, or 0. Any other repeated key is left alone, as kubectl leaves it.
func (d document) secondObject() int {
	indent := d.text[:len(d.text)-len(bytes.TrimLeft(d.text, " "))]
	counts, firstRepeat, number := map[string]int{}, 0, d.start.Line-1
	for line := range bytes.Lines(d.text) {
		number++
		rest, atTop := bytes.CutPrefix(line, indent)
		if !atTop || len(rest) == 0 || rest[0] == ' ' {
			continue
		}
		if match := objectKey.FindSubmatch(rest); match != nil {
			counts[string(match[1])]++
			if counts[string(match[1])] > 1 && firstRepeat == 0 {
				firstRepeat = number
			}
		}
	}
	if counts["kind"] < 2 || counts["metadata"] < 2 {
		return 0
	}
	return firstRepeat
}

// endsEarly is true of "{...}" twice, and of a first line that is indented more than a later one.
func (d document) endsEarly() bool {
	if len(d.text) == 0 || !bytes.ContainsAny(d.text[:1], " {[&!") {
		return false
	}
	if values, err := toJSON(d.text); err != nil || len(values) > 1 {
		return false
	}
	stream := yamlv3.NewDecoder(bytes.NewReader(d.text))
	return stream.Decode(new(yamlv3.Node)) == nil && !errors.Is(stream.Decode(new(yamlv3.Node)), io.EOF)
}

var repeatedKey = regexp.MustCompile(`mapping key ("[^"]*") already defined`)

// RepeatedKeys gives the keys that some map in a YAML text has twice. Helm and kubectl take the last value, but
// kustomize refuses the text.
func RepeatedKeys(data []byte) (keys []string) {
	for d := range documents("", data) {
		var value any
		for _, match := range repeatedKey.FindAllStringSubmatch(fmt.Sprint(yamlv3.Unmarshal(d.text, &value)), -1) {
			keys = append(keys, match[1])
		}
	}
	return keys
}
