package input

import (
	"os"
	"path/filepath"
)

// RealPath makes a path absolute, and resolves its links as far as the path exists.
func RealPath(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	if parent := filepath.Dir(absolute); parent != absolute {
		return filepath.Join(RealPath(parent), filepath.Base(absolute))
	}
	return absolute
}

// RelativeTo gives the way from dir to path, with slashes, or path itself if there is none. It follows no link.
func RelativeTo(dir, path string) string {
	from, _ := filepath.Abs(dir) // these fail only without a working folder
	to, _ := filepath.Abs(path)
	relative, err := filepath.Rel(from, to)
	if err != nil {
		return path
	}
	return filepath.ToSlash(relative)
}

// IsBelow reports whether path is inside dir, and is not dir itself. It goes by the names alone.
func IsBelow(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && relative != "." && filepath.IsLocal(relative)
}

// SameFile reports whether both paths exist, and lead to one file or folder.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Within reports whether path is dir or inside it, through any links.
func Within(path, dir string) bool {
	path, dir = RealPath(path), RealPath(dir)
	return path == dir || IsBelow(path, dir) || SameFile(path, dir)
}
