package input

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Entry is what a search of a folder came upon: a file, or a folder that it did not go into.
type Entry struct {
	Path     string
	IsFolder bool
	// Hidden is true if its name, or that of a folder on the way, starts with a dot.
	Hidden bool
	// Linked is true if a folder on the way is a link.
	Linked bool
	// Err says why it cannot be read. It starts with the path.
	Err error
}

// ErrEmptyFolder is an Entry's for a folder with nothing in it, which is how Git leaves a submodule that is not checked out.
var ErrEmptyFolder = errors.New("is empty; if it is a Git submodule, run git submodule update --init")

// Search lists all that is under root, by name, with what is hidden last. It follows links, and goes into each folder once.
// A folder for which isWhole is true is listed, and not gone into. isWhole may be nil.
func Search(root string, isWhole func(dir string) bool) []Entry {
	s := search{isWhole: isWhole, entered: map[string]bool{}}
	s.folder(Entry{Path: root})
	// Last, so that a folder that a link leads to does not count as hidden.
	for _, entry := range s.hidden {
		s.visit(entry)
	}
	return slices.DeleteFunc(s.found, func(entry Entry) bool { return entry.Hidden && entry.Err != nil })
}

type search struct {
	isWhole       func(dir string) bool
	entered       map[string]bool
	found, hidden []Entry
}

func (s *search) folder(dir Entry) {
	resolved, _ := filepath.Abs(dir.Path) // ReadDir fails too, if either does
	resolved, _ = filepath.EvalSymlinks(resolved)
	if s.entered[resolved] {
		return
	}
	s.entered[resolved], dir.IsFolder = true, true
	if !dir.Hidden && s.isWhole != nil && s.isWhole(dir.Path) {
		s.found = append(s.found, dir)
		return
	}
	children, err := os.ReadDir(dir.Path)
	if err != nil {
		dir.Err = fmt.Errorf("%s: %w", dir.Path, withoutPath(err))
	} else if len(children) == 0 {
		dir.Err = fmt.Errorf("%s %w", dir.Path, ErrEmptyFolder)
	}
	if dir.Err != nil {
		s.found = append(s.found, dir)
	}
	for _, child := range children {
		entry := Entry{Path: filepath.Join(dir.Path, child.Name()), Hidden: dir.Hidden || child.Name()[0] == '.', Linked: dir.Linked}
		switch {
		case child.Name() == ".git":
		case entry.Hidden && !dir.Hidden:
			s.hidden = append(s.hidden, entry)
		default:
			s.visit(entry)
		}
	}
}

func (s *search) visit(entry Entry) {
	target, notALink := os.Readlink(entry.Path)
	switch info, err := os.Stat(entry.Path); {
	case errors.Is(err, os.ErrNotExist) && notALink == nil:
		entry.Err = fmt.Errorf("%s is a link to %s, which does not exist", entry.Path, target)
	case err != nil:
		entry.Err = fmt.Errorf("%s: %w", entry.Path, withoutPath(err))
	case info.IsDir():
		entry.Linked = entry.Linked || notALink == nil
		s.folder(entry)
		return
	case !info.Mode().IsRegular(): // reading a pipe would wait for a writer
		entry.Err = fmt.Errorf("%s is not a regular file", entry.Path)
	}
	s.found = append(s.found, entry)
}

// IsFolder follows links.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsDataFile tells the files that a search of a folder reads.
func IsDataFile(path string) bool {
	return !strings.HasPrefix(filepath.Base(path), ".") && HasExtension(path, ".yaml", ".yml", ".json")
}

// HasExtension ignores case.
func HasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// IsProseOrCode tells a file in which a manifest or a scenario is only quoted.
func IsProseOrCode(path string) bool {
	return HasExtension(path, ".md", ".mdx", ".rst", ".adoc", ".html", ".log", ".go", ".py", ".sh", ".js", ".ts", ".patch", ".diff")
}

// Head gives the start of a file as text, for telling what it holds.
func Head(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 64<<10))
	return ToUTF8(data), err
}
