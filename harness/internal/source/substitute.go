package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/drone/envsubst/v2"

	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/jinja"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Inputs turn a file's text into manifests.
type Inputs struct {
	Vars       scenario.Values
	Substitute bool
}

func isTemplate(file string) bool { return strings.HasSuffix(strings.ToLower(file), ".j2") }

func (in Inputs) parse(file string, data []byte) (objects []Object, err error) {
	if isTemplate(file) {
		if data, err = jinja.Render(file, data, in.Vars); err != nil {
			return nil, err
		}
		file += " (rendered)" // its lines are not the template's
	}
	if in.Substitute {
		if data, err = in.substitute(file, string(input.ToUTF8(data))); err != nil {
			return nil, err
		}
	}
	return Parse(file, data)
}

// A variable with no default, unless its dollar sign is escaped.
var required = regexp.MustCompile(`\$\$|\$\{\s*(\w+)\s*\}`)

// substitute reads the scenario's variables, and never the environment, which would differ from one machine to the next.
func (in Inputs) substitute(file, text string) ([]byte, error) {
	var problems input.Problems
	var out strings.Builder
	at := input.Pos{File: file}
	for line := range strings.Lines(text) {
		at.Line++
		line = required.ReplaceAllStringFunc(line, func(reference string) string {
			if name := strings.Trim(reference, "${} \t"); name != "" && in.Vars[name] == nil {
				problems.Add(at, "variable %q is undefined%s", name, in.Vars.Suggest(name))
			}
			return strings.Join(strings.Fields(reference), "") // clusterctl accepts ${ NAME }
		})
		line, err := envsubst.Eval(line, func(name string) string {
			switch value := in.Vars[name].(type) {
			case nil:
				return ""
			case float64:
				return strconv.FormatFloat(value, 'f', -1, 64) // never 1e+06
			default:
				return fmt.Sprint(value)
			}
		})
		if err != nil {
			problems.Add(at, "substituting variables: %v", err)
		}
		out.WriteString(line)
	}
	return []byte(out.String()), problems.Err()
}
