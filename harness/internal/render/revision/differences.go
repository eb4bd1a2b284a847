package revision

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
)

// Difference is a file, a link or a submodule that is not the same on two sides.
type Difference struct {
	// Path is from the root.
	Path string
	// Unknown is set for a submodule whose files cannot be trusted, and says why. Advice says what to do then.
	Unknown, Advice string
}

// Differences lists what differs between two copies of the repository, by path.
func (r Repository) Differences(ctx context.Context, old, next *Copy) ([]Difference, error) {
	listed, err := r.git(ctx, nil, "diff-tree", "-r", "-z", "--name-only", "--no-renames", old.commit, next.commit)
	if err != nil {
		return nil, err
	}
	paths := slices.Concat(fields(listed), old.edited, next.edited)
	paths = slices.AppendSeq(slices.AppendSeq(paths, maps.Keys(old.submodules)), maps.Keys(next.submodules))
	slices.Sort(paths)
	var differences []Difference
	for _, path := range slices.Compact(paths) {
		was, now := old.submodules[path], next.submodules[path]
		if was.commit != "" || now.commit != "" {
			differences = append(differences, submoduleDifferences(path, was, now)...)
		} else if digestOf(filepath.Join(old.Root, path)) != digestOf(filepath.Join(next.Root, path)) {
			differences = append(differences, Difference{Path: path})
		}
	}
	return differences, nil
}

func submoduleDifferences(path string, was, now submodule) []Difference {
	isLacking := was.commit != "" && was.files == nil || now.commit != "" && now.files == nil
	switch {
	// One that is ahead, with nothing else to say what it should be, is about to be committed.
	case now.checkedOut != "" && (!now.isAhead || now.commit != was.commit):
		return []Difference{{path, "a submodule that is checked out at another commit than Git records", "run git submodule update, or git add it"}}
	case isLacking && was.commit != now.commit:
		return []Difference{{path, "a submodule whose commit this clone lacks", "run git submodule update --init, with no --depth"}}
	case isLacking:
		return nil
	case was.files == nil || now.files == nil || len(Between(was.files.Root, now.files.Root)) > 0:
		return []Difference{{Path: path}}
	}
	return nil
}

// Between lists what differs between two folders, with no Git.
func Between(old, next string) (differences []Difference) {
	seen := map[string]bool{}
	for _, dir := range []string{old, next} {
		// A folder that cannot be read is reported where it is read for its objects.
		_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Name() == ".git" && entry.IsDir() {
				return filepath.SkipDir
			}
			path, _ := filepath.Rel(dir, file) // it is under dir
			if !seen[path] && digestOf(filepath.Join(old, path)) != digestOf(filepath.Join(next, path)) {
				differences = append(differences, Difference{Path: path})
			}
			seen[path] = true
			return nil
		})
	}
	return differences
}
