package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// passedEntry is what a search of a folder did not read.
type passedEntry struct {
	input.Entry
	// owner is the id of the unit whose folder it is in.
	owner string
	// isOtherData: it is YAML that holds no object, where Flux takes all YAML for objects.
	isOtherData bool
}

// passOver keeps an entry until the whole tree is read, since a release may yet name it, as a chart or as values.
func (r *reader) passOver(owner string, entry input.Entry) {
	r.passed = append(r.passed, passedEntry{Entry: entry, owner: owner})
}

// namePassed names each entry that nothing read, and that may hold objects.
func (r *reader) namePassed(ctx context.Context, used map[string]bool) {
	for _, entry := range r.passed {
		if used[entry.Path] || used[resolved(entry.Path)] {
			continue
		}
		file := cmp.Or(r.copiedFrom[entry.Path], entry.Path)
		if entry.Hidden && r.isIgnored(file) {
			continue
		}
		left, sum := r.whyPassed(ctx, entry)
		if left == nil {
			continue
		}
		name := r.shortName(file)
		if r.isIgnored(file) {
			r.ignoredFiles = append(r.ignoredFiles, name)
			continue
		}
		if left.Meant {
			r.remarks = append(r.remarks, name+": "+left.Error())
			continue
		}
		r.unread = append(r.unread, unread{id: "file " + name, digest: sum, owner: r.byID[entry.owner], Unread: scenario.Unread{
			Pos: r.labelled(input.Pos{File: file}), Name: filepath.Base(name), What: name + " is " + left.Why, Advice: left.Advice,
		}})
	}
}

// whyPassed gives nil for an entry that holds no objects. sum changes when the entry does.
func (r *reader) whyPassed(ctx context.Context, entry passedEntry) (left *source.LeftOutError, sum string) {
	isEmpty := errors.Is(entry.Err, input.ErrEmptyFolder)
	switch target, notALink := os.Readlink(entry.Path); {
	case entry.isOtherData:
		advice := "mend it, or move it out of the folder that Flux applies"
		return &source.LeftOutError{Why: "not a Kubernetes object", Advice: advice}, fileDigest(entry.Path)
	case isEmpty && r.repository == nil:
		return &source.LeftOutError{Why: input.ErrEmptyFolder.Error(), Meant: true}, ""
	case isEmpty:
		if sum = r.repository.Submodule(ctx, r.At.Value, below(r.repositoryRoot, entry.Path)); sum == "" {
			return nil, ""
		}
		return &source.LeftOutError{Why: "a submodule whose commit this clone lacks", Advice: "run git submodule update --init, with no --depth"}, sum
	case entry.Err != nil && notALink == nil:
		return &source.LeftOutError{Why: "a broken link to " + target, Advice: "mend the link, or delete it"}, target
	case entry.Err != nil:
		return &source.LeftOutError{Why: "not a file that can be read", Advice: "move it out of the folder"}, ""
	}
	if left = source.LeftOut(entry.Entry); left == nil {
		return nil, ""
	}
	// Flux and Argo CD may deploy a hidden manifest. What is hidden at a repository's root is for other tools.
	isHiddenManifest := entry.Hidden && input.HasExtension(entry.Path, ".yaml", ".yml", ".json")
	if isHiddenManifest && entry.owner != rootID && !strings.HasPrefix(below(r.root, entry.Path), ".") {
		left = &source.LeftOutError{Why: "not read, as it is hidden", Advice: "take the dot off its name, or move it out of the folder"}
	}
	return left, fileDigest(entry.Path)
}

// nameReplaced records each object that a folder writes again in another way, as with an overlay for each
// environment. Only the last is installed, so a change to an earlier one would seem to change nothing.
func (r *reader) nameReplaced(owner *unit, objects []object.Object) {
	last := make(map[object.Key]object.Object, len(objects))
	for _, o := range objects {
		last[o.Key()] = o
	}
	for _, o := range objects {
		used := last[o.Key()]
		if o.GetName() == "" || isDeclaration(o) || reflect.DeepEqual(used.Object, o.Object) {
			continue
		}
		o.From = r.labelled(o.From)
		what := fmt.Sprintf("%s is written more than once, and only the last, at %s, is used", idOf(o), r.labelled(used.From).Where())
		r.cannotRead(owner, o, what, "name the folder of one environment, or delete one of them", digest(o.Object))
	}
}
