package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// A folder of evidence is named after its scenario, so with --out . it may also be a folder of the user's.
// The functions here touch only the files that a run writes, and never the folder as a whole.

const logsFolder = "logs"

// evidenceName matches every file that a run writes. A new one must be added here, or it is not copied.
var evidenceName = regexp.MustCompile(
	`^(evidence\.json(\.gz)?|access\.json|audit\.jsonl|events\.txt|step-\d+-.+\.log|logs/[^_]+_[^_]+_[^_]+_\d+\.log)$`)

// evidenceFiles lists what in dir has the name of evidence, relative to dir.
func evidenceFiles(dir string) []string {
	var names []string
	for _, folder := range []string{logsFolder, ""} {
		entries, _ := os.ReadDir(filepath.Join(dir, folder)) // a folder that is missing holds none
		for _, entry := range entries {
			name := filepath.Join(folder, entry.Name())
			if evidenceName.MatchString(filepath.ToSlash(name)) {
				names = append(names, name)
			}
		}
	}
	return names
}

// HoldsEvidence reports whether a run has written to dir.
func HoldsEvidence(dir string) bool {
	return signed(evidence.Find(dir), jsonSignature)
}

// CheckEvidence returns an error if dir has a user's file with the name of evidence.
// Once evidence was beside it, such a file would pass for ours.
func CheckEvidence(dir string) error {
	if HoldsEvidence(dir) {
		return nil
	}
	var foreign []string
	for _, name := range evidenceFiles(dir) {
		foreign = append(foreign, filepath.Join(dir, name))
	}
	return NotOurs(foreign...)
}

// RemoveEvidence deletes a run's files from dir, and dir itself if that leaves it empty.
func RemoveEvidence(dir string) error {
	if !HoldsEvidence(dir) {
		return nil
	}
	names := evidenceFiles(dir)
	// Last first: the file that marks the folder as ours must outlast the others.
	for _, name := range slices.Backward(markerFirst(names)) {
		err := os.Remove(filepath.Join(dir, name))
		if err != nil {
			return err
		}
	}
	for _, folder := range []string{filepath.Join(dir, logsFolder), dir} {
		info, err := os.Lstat(folder)
		if err == nil && info.IsDir() {
			_ = os.Remove(folder) // it stays if it holds anything else
		}
	}
	return nil
}

// markerFirst puts evidence.json at the front, so that a copy that is cut short is still known as ours.
func markerFirst(names []string) []string {
	i := slices.IndexFunc(names, func(name string) bool { return name == evidence.File || name == evidence.PackedFile })
	if i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	return names
}

// CopyEvidence replaces the evidence in one folder with that of another.
func CopyEvidence(from, to string) error {
	return transferEvidence(from, to, func(from, to string) error {
		info, err := os.Lstat(from)
		if err != nil || !info.Mode().IsRegular() {
			return err // a link in a downloaded folder could lead anywhere
		}
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return WriteFile(to, data)
	})
}

// MoveEvidence is CopyEvidence, but leaves none behind.
func MoveEvidence(from, to string) error {
	if !HoldsEvidence(from) {
		return &fs.PathError{Op: "move", Path: filepath.Join(from, evidence.File), Err: fs.ErrNotExist}
	}
	return transferEvidence(from, to, func(from, to string) error {
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.Rename(from, to))
	})
}

func transferEvidence(from, to string, transfer func(from, to string) error) error {
	err := errors.Join(CheckEvidence(to), RemoveEvidence(to))
	if err != nil {
		return err
	}
	for _, name := range markerFirst(evidenceFiles(from)) {
		err := transfer(filepath.Join(from, name), filepath.Join(to, name))
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteWithEvidence writes the reports into out, and fills folders there with the evidence in others.
// sources maps the name of each folder to where its evidence is now.
// If a user's file is in the way it writes nothing, and its error is input.Problems.
func WriteWithEvidence(out string, r result.Report, sources map[string]string) error {
	var problems input.Problems
	problems.Gather(CheckReports(out))
	copies := map[string]string{}
	for name, from := range sources {
		to := filepath.Join(out, name)
		if HoldsEvidence(from) && !input.SameFile(from, to) {
			copies[to] = from
			problems.Gather(CheckEvidence(to))
		}
	}
	if len(problems) > 0 {
		return problems.Err()
	}
	failures := []error{Write(out, r)}
	for to, from := range copies {
		failures = append(failures, CopyEvidence(from, to))
	}
	err := errors.Join(failures...)
	if err != nil {
		return fmt.Errorf("writing the reports: %w", err)
	}
	return nil
}
