package outdir

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// headBytes is enough of a file to hold its signature.
const headBytes = 4 << 10

var jsonSignature = regexp.MustCompile(`"apiVersion":\s*"rehearse/`)

// signatures tell each report from a user's file of the same name, such as another tool's junit.xml.
var signatures = map[string]*regexp.Regexp{
	report.JSONFile:     jsonSignature,
	report.JUnitFile:    regexp.MustCompile(`<testsuites name="rehearse"`),
	report.MarkdownFile: regexp.MustCompile(`^## rehearse: `),
	report.HTMLFile:     regexp.MustCompile(`<title>rehearse: `),
}

// NotOurs is the error for a user's file that is in the way. It is input.Problems.
func NotOurs(files ...string) error {
	var problems input.Problems
	for _, file := range files {
		problems.Add(input.Pos{File: file},
			"rehearse did not write this, and will not replace it; move it, or choose another --out")
	}
	return problems.Err()
}

// CheckReports returns an error if writing the reports into dir would replace a user's file.
func CheckReports(dir string) error {
	var foreign []string
	for name, signature := range signatures {
		file := filepath.Join(dir, name)
		info, err := os.Lstat(file)
		// A crash can leave one of ours empty.
		if err == nil && info.Size() > 0 && !signed(file, signature) {
			foreign = append(foreign, file)
		}
	}
	return NotOurs(foreign...)
}

// signed reports whether file is a regular file whose start matches the signature.
func signed(file string, signature *regexp.Regexp) bool {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	opened, err := os.Open(file)
	if err != nil {
		return false
	}
	defer opened.Close()
	var text io.Reader = opened
	if strings.HasSuffix(file, ".gz") {
		text, err = gzip.NewReader(opened)
		if err != nil {
			return false
		}
	}
	head, _ := io.ReadAll(io.LimitReader(text, headBytes)) // what was read before an error still counts
	return signature.Match(input.ToUTF8(head))
}
