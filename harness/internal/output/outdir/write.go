// Package outdir reads, writes and merges the folders that hold reports and evidence.
package outdir

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// Write writes the four reports into a folder. It writes none if a user's file has the name of one.
func Write(dir string, r result.Report) error {
	err := CheckReports(dir)
	if err != nil {
		return err
	}
	files, err := report.Render(r)
	for name, data := range files {
		err = cmp.Or(err, WriteFile(filepath.Join(dir, name), data))
	}
	return err
}

// WriteJSON writes one value, with no secret in it.
func WriteJSON[T any](file string, value T) error {
	data, err := json.MarshalIndent(secret.HideIn(value), "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(file, append(data, '\n'))
}

// WriteFile swaps a file whole, so that a run that is killed, or fills its disk, leaves the last complete version.
func WriteFile(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(file, data, 0o644, renameio.WithTempDir(filepath.Dir(file)))
}
