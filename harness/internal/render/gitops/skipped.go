package gitops

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// skippedEntry is what a search of a folder did not read.
type skippedEntry struct {
	input.Entry
	// owner is the id of the release whose folder it is in.
	owner string
	// isOtherData is true of YAML that holds no object, where Flux takes all YAML for objects.
	isOtherData bool
}

// skipEntry keeps an entry until the whole tree is read, since a release may yet name it, as a chart or as values.
func (r *reader) skipEntry(owner string, entry input.Entry) {
	r.files.skippedEntries = append(r.files.skippedEntries, skippedEntry{Entry: entry, owner: owner})
}

// nameSkippedEntries names each entry that nothing read, and that may hold objects.
func (r *reader) nameSkippedEntries(readBy map[string][]string) {
	for _, entry := range r.files.skippedEntries {
		if readBy[resolved(entry.Path)] != nil {
			continue
		}
		file := cmp.Or(r.files.copiedFrom[entry.Path], entry.Path)
		if errors.Is(entry.Err, input.ErrEmptyFolder) && r.byID[entry.owner] != nil { // it may be a submodule
			r.watchedBy[file] = append(r.watchedBy[file], entry.owner)
		}
		left, sum := r.whySkipped(entry)
		switch name := r.files.shortName(file); {
		case left == nil:
		case left.Meant:
			r.remarks = append(r.remarks, name+": "+left.Error())
		default:
			r.unread = append(r.unread, unread{
				id: "file " + name, digest: sum, owner: r.byID[entry.owner], files: []string{file},
				Unread: Unread{
					Pos: r.position(input.Pos{File: file}), Name: filepath.Base(name), What: name + " is " + left.Why, Advice: left.Advice,
				},
			})
		}
	}
}

// whySkipped gives nil for an entry that holds no objects. sum changes when the entry does.
func (r *reader) whySkipped(entry skippedEntry) (left *source.LeftOutError, sum string) {
	switch target, notALink := os.Readlink(entry.Path); {
	case entry.isOtherData:
		advice := "fix it, or move it out of the folder that Flux applies"
		return &source.LeftOutError{Why: "not a Kubernetes object", Advice: advice}, fileDigest(entry.Path)
	case errors.Is(entry.Err, input.ErrEmptyFolder):
		return &source.LeftOutError{Why: input.ErrEmptyFolder.Error(), Meant: true}, ""
	case entry.Err != nil && notALink == nil:
		return &source.LeftOutError{Why: "a broken link to " + target, Advice: "fix the link, or delete it"}, target
	case entry.Err != nil:
		return &source.LeftOutError{Why: "not a file that can be read", Advice: "move it out of the folder"}, ""
	}
	if left = source.LeftOut(entry.Entry); left == nil {
		return nil, ""
	}
	// Flux and Argo CD may deploy a hidden manifest. What is hidden at a repository's root is for other tools.
	isHiddenManifest := entry.Hidden && input.HasExtension(entry.Path, ".yaml", ".yml", ".json")
	if isHiddenManifest && entry.owner != rootID && !strings.HasPrefix(below(r.files.root, entry.Path), ".") {
		left = &source.LeftOutError{Why: "not read, as it is hidden", Advice: "take the dot off its name, or move it out of the folder"}
	}
	return left, fileDigest(entry.Path)
}

// nameReplaced records each object that a folder writes again in another way, as with an overlay for each
// environment. Only the last is installed, so a change to an earlier one would seem to change nothing.
func (r *reader) nameReplaced(owner *release, objects []object.Object) {
	last := make(map[object.Key]object.Object, len(objects))
	for _, o := range objects {
		last[o.Key()] = o
	}
	for _, o := range objects {
		used := last[o.Key()]
		if used.Unstructured == o.Unstructured || o.GetName() == "" || isDeclaration(o) || reflect.DeepEqual(used.Object, o.Object) {
			continue
		}
		o.From = r.position(o.From)
		what := fmt.Sprintf("%s is written more than once, and only the last, at %s, is used", o.String(), r.position(used.From).Where())
		r.cannotRead(o, unread{
			Unread: Unread{What: what, Advice: "name the folder of one environment, or delete one of them"},
			field:  "replaced", owner: owner, digest: digest(o.Object),
		})
	}
}
