package check

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// sectionsOfKinds gives the text of docs/findings.md under each heading.
func sectionsOfKinds(t *testing.T) map[finding.Kind]string {
	page, err := os.ReadFile("../../../../docs/findings.md")
	require.NoError(t, err)
	sections := map[finding.Kind]string{}
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		heading, text, _ := strings.Cut(section, "\n")
		sections[finding.Kind(heading)] = text
	}
	return sections
}

var causeRow = regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|")

// declaredCauses reads the constants of finding/cause.go.
func declaredCauses(t *testing.T) (causes []finding.Cause) {
	source, err := parser.ParseFile(token.NewFileSet(), "../../model/finding/cause.go", nil, parser.SkipObjectResolution)
	require.NoError(t, err)
	for node := range ast.Preorder(source) {
		if literal, isLiteral := node.(*ast.BasicLit); isLiteral {
			causes = append(causes, strings.Trim(literal.Value, `"`))
		}
	}
	return causes
}

func TestTheManualHasEveryKindAndCause(t *testing.T) {
	sections := sectionsOfKinds(t)
	var documented []string
	for _, kind := range finding.Kinds() {
		require.Contains(t, sections, kind, "docs/findings.md needs a section")
		for _, row := range causeRow.FindAllStringSubmatch(sections[kind], -1) {
			documented = append(documented, row[1])
		}
	}
	declared := declaredCauses(t)
	assert.Subset(t, declared, documented, "docs/findings.md has a cause that the code lacks")
	ofDiff, err := os.ReadFile("../../../../docs/pull-requests.md")
	require.NoError(t, err)
	for _, cause := range declared {
		isError := cause == finding.CannotPull || cause == finding.Pulling
		if !isError && !strings.Contains(string(ofDiff), "`"+cause+"`") {
			assert.Contains(t, documented, cause, "it needs a row in docs/findings.md, or in docs/pull-requests.md")
		}
	}
}

func TestTheManualsAllowancesMatchRealFindings(t *testing.T) {
	runs, err := os.ReadDir(filepath.Join(recordings, "lab"))
	require.NoError(t, err)
	recorded := map[finding.Kind][]finding.Finding{}
	for _, run := range runs {
		for _, f := range judgeRecording(t, "lab/"+run.Name()).Findings {
			recorded[f.Kind] = append(recorded[f.Kind], f)
		}
	}
	sections := sectionsOfKinds(t)
	for _, kind := range finding.Kinds() {
		_, example, _ := strings.Cut(sections[kind], "```yaml\n")
		example, _, _ = strings.Cut(example, "```")
		file := filepath.Join(t.TempDir(), "allow.yaml")
		require.NoError(t, os.WriteFile(file, []byte(example), 0o600))
		loaded, err := scenario.LoadMatchers(file, nil, nil)
		require.NoError(t, err, kind)
		allowance := loaded[0].Allow[0]
		assert.EqualValues(t, kind, allowance.Kind)
		if kind != finding.DeprecatedAPI && kind != finding.Dangling && kind != finding.LogErrors { // no recorded run has one
			assert.True(t, slices.ContainsFunc(recorded[kind], allowance.Matches), "the example of %s matches nothing", kind)
		}
		for _, f := range recorded[kind] {
			if f.Cause != "" {
				assert.Contains(t, sections[kind], "\n| `"+f.Cause+"` |", "the cause is under another kind")
			}
		}
	}
}

// stringLiterals gives the text of every string in the product's code, with an ellipsis for each verb of a format.
func stringLiterals(t *testing.T) (texts []string) {
	verb := regexp.MustCompile(`%(\[\d\])?[a-z]`)
	err := filepath.WalkDir("../../..", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(source) {
			if literal, isLiteral := node.(*ast.BasicLit); isLiteral && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value) // it has parsed
				texts = append(texts, verb.ReplaceAllString(text, "…"))
			}
		}
		return nil
	})
	require.NoError(t, err)
	return texts
}

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/troubleshooting.md")
	require.NoError(t, err)
	code := strings.Join(stringLiterals(t), "\n")
	firstCells := regexp.MustCompile("(?m)^\\| (`.*?) \\| ").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, firstCells)
	for _, cell := range firstCells {
		for _, quoted := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell[1], -1) {
			// Some messages are put together from several strings.
			for part := range strings.SplitSeq(quoted[1], "…") {
				assert.True(t, strings.Contains(code, part), "docs/troubleshooting.md quotes %q, and the code has no %q", quoted[1], part)
			}
		}
	}
}
