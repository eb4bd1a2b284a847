package gitops

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// labels gives the files in the cache the names that people know them by.
type labels struct {
	// cacheName is in the path of every copy.
	cacheName string
	// pairs are for a strings.Replacer.
	pairs []string
	// labelled holds each file's label, and originals the file of each label.
	labelled, originals map[string]string
}

// addCopy names the files of a revision REVISION:PATH, and those of the working tree by their own paths.
func (l *labels) addCopy(dir, repositoryRoot, at string) {
	const separator = string(filepath.Separator)
	if at != "" {
		l.add(dir+separator, at+":")
		l.add(dir, at+":.")
		return
	}
	here, _ := os.Getwd() // without one, the paths stay absolute
	if here = resolved(here); isWithin(repositoryRoot, here) {
		l.add(dir+strings.TrimPrefix(here, repositoryRoot)+separator, "")
	}
	l.add(dir, repositoryRoot)
}

func (l *labels) add(path, label string) {
	l.pairs = append(l.pairs, path, label, source.Relative(path), label)
}

// Label puts a label in the place of each path in the cache.
func (l *labels) Label(text string) string {
	if len(l.pairs) == 0 || !strings.Contains(text, l.cacheName) {
		return text
	}
	return strings.NewReplacer(l.pairs...).Replace(text)
}

// position is Label for a place in a file.
func (l *labels) position(at input.Pos) input.Pos {
	label, known := l.labelled[at.File]
	if !known && l.originals[at.File] != "" {
		return at
	} else if !known {
		label = source.Relative(l.Label(at.File))
		l.labelled[at.File], l.originals[label] = label, absolute(at.File)
	}
	return input.Pos{File: label, Line: at.Line}
}

// fileOf undoes position.
func (l *labels) fileOf(at input.Pos) string { return l.originals[at.File] }

// Explain makes problems name the revision that a file is from, and not its copy in the cache.
func (l *labels) Explain(err error) error {
	problems, ok := errors.AsType[input.Problems](err)
	if !ok {
		return err
	}
	var explained input.Problems
	for _, p := range problems {
		explained.Add(input.Pos{File: l.Label(p.File), Line: p.Line}, "%s", l.Label(p.Message))
	}
	return explained.Err()
}
