package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// IsChartFolder tells a folder that has a Chart.yaml.
func IsChartFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "Chart.yaml"))
	return err == nil
}

// folder reads manifests in depth, and names whatever it leaves out that may hold objects.
func (r *Renderer) folder(ctx context.Context, dir string, in Inputs) ([]object.Object, error) {
	var all []object.Object
	var problems input.Problems
	isWhole := func(dir string) bool { return KustomizationIn(dir) != "" || IsChartFolder(dir) }
	for _, entry := range input.Search(dir, isWhole) {
		objects, err := r.entry(ctx, entry, in)
		if more, ok := errors.AsType[input.Problems](err); ok {
			problems = append(problems, more...)
		} else if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, problems.Err()
}

func (r *Renderer) entry(ctx context.Context, entry input.Entry, in Inputs) ([]object.Object, error) {
	switch {
	case errors.Is(entry.Err, input.ErrEmptyFolder):
		r.warnOnce(input.Pos{}, entry.Err)
	case entry.Err != nil && (IsManifest(entry) || entry.IsFolder):
		return nil, entry.Err
	case entry.Err != nil:
		r.unread(input.Pos{}, entry.Err) // a link may have been to a folder
	case entry.IsFolder && KustomizationIn(entry.Path) == "":
		return nil, fmt.Errorf("%s is a Helm chart; name it under helm", entry.Path)
	case entry.IsFolder:
		return r.read(ctx, KustomizationIn(entry.Path), in)
	case IsManifest(entry):
		return r.read(ctx, entry.Path, in)
	default:
		if left := LeftOut(entry); left != nil && left.Meant {
			r.warnOnce(input.Pos{File: entry.Path}, left)
		} else if left != nil {
			r.unread(input.Pos{File: entry.Path}, left)
		}
	}
	return nil, nil
}

// IsManifest tells the files of a folder that are read for objects.
func IsManifest(entry input.Entry) bool {
	return !entry.Hidden && input.IsDataFile(strings.TrimSuffix(strings.ToLower(entry.Path), ".j2"))
}

var (
	kindField       = regexp.MustCompile(`\bkind["']?\s*:\s*["']?[A-Z]`)
	apiVersionField = regexp.MustCompile(`\bapiVersion["']?\s*:`)
	setAside        = regexp.MustCompile(`(?i)([~#]|\.(bak|backup|orig|old|save|swp|disabled|off|example|sample|dist))$`)
)

// LeftOutError says why a file that may hold objects is not read.
type LeftOutError struct {
	Why, Advice string
	// Meant: the file was hidden or set aside.
	Meant bool
}

func (e *LeftOutError) Error() string { return strings.TrimSuffix(e.Why+"; "+e.Advice, "; ") }

// LeftOut judges a file that is not read as a manifest. It gives nil for one that holds no objects.
func LeftOut(entry input.Entry) *LeftOutError {
	if input.IsProseOrCode(entry.Path) {
		return nil
	}
	head, err := input.Head(entry.Path)
	holdsObjects := kindField.Match(head) && apiVersionField.Match(head) && bytes.Contains(head, []byte("metadata"))
	switch meant := entry.Hidden || setAside.MatchString(entry.Path); {
	case meant && holdsObjects:
		return &LeftOutError{Why: "not read, though it seems to hold objects: it is hidden, or a backup", Meant: true}
	case meant:
	case err != nil:
		return &LeftOutError{Why: "not read: " + cmp.Or(errors.Unwrap(err), err).Error(), Advice: "make it readable, or move it out of the folder"}
	case input.HasExtension(entry.Path, ".tgz", ".gz", ".tar", ".zip", ".xz", ".bz2", ".zst"):
		return &LeftOutError{Why: "not read: it is an archive", Advice: "unpack it, or move it out of the folder"}
	case holdsObjects:
		return &LeftOutError{Why: "not read, though it seems to hold objects", Advice: "end its name in .yaml, or in .disabled to leave it out"}
	}
	return nil
}

// warnOfReplaced names an object that one file or folder writes in two ways, as with an overlay for each
// environment. A change to the earlier one would otherwise seem to change nothing.
func (r *Renderer) warnOfReplaced(objects []object.Object) {
	last := make(map[object.Key]object.Object, len(objects))
	for _, o := range objects {
		if earlier, ok := last[o.Key()]; ok && o.GetName() != "" && !reflect.DeepEqual(earlier.Object, o.Object) {
			r.warnOnce(earlier.From, fmt.Errorf("%s is not used: the one at %s replaces it", o, o.From.Where()))
		}
		last[o.Key()] = o
	}
}
