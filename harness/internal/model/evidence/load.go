package evidence

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// PackedFile is File, gzipped.
const PackedFile = File + ".gz"

// maxRunBytes is far above any real run's, and holds after unpacking too.
const maxRunBytes = 256 << 20

// Find gives the file in dir that Load would read, or "" if there is none.
func Find(dir string) string {
	for _, name := range []string{File, PackedFile} {
		_, err := os.Lstat(filepath.Join(dir, name))
		if err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// Load reads the run that was saved in dir, without its Access. Its error is input.Problems.
func Load(dir string) (*Run, error) {
	file := Find(dir)
	if file == "" {
		return nil, input.Problems{{Pos: input.Pos{File: dir}, Message: "no " + File + " is in this folder"}}
	}
	run, err := loadFile(file)
	if err != nil {
		return nil, input.Problems{{Pos: input.Pos{File: file}, Message: err.Error()}}
	}
	requote(run, dir)
	return run, nil
}

func loadFile(file string) (*Run, error) {
	data, err := readUnpacked(file)
	if err != nil {
		return nil, err
	}
	// The version first: another version's fields may not decode, and that is not the news.
	var head struct{ APIVersion string }
	err = json.Unmarshal(data, &head)
	if err != nil {
		return nil, fmt.Errorf("not a run's evidence: %w", err)
	}
	if head.APIVersion != scenario.APIVersion {
		return nil, fmt.Errorf("its apiVersion is %q, and this rehearse reads %s", head.APIVersion, scenario.APIVersion)
	}
	var run Run
	err = json.Unmarshal(data, &run)
	if err != nil {
		return nil, fmt.Errorf("not a run's evidence: %w", err)
	}
	if run.Scenario == "" {
		return nil, errors.New("not a run's evidence: it names no scenario")
	}
	return &run, convertFirstRelease(&run, data)
}

func readUnpacked(file string) ([]byte, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer opened.Close()
	var text io.Reader = opened
	if filepath.Base(file) == PackedFile {
		text, err = gzip.NewReader(opened)
		if err != nil {
			return nil, fmt.Errorf("unpacking it: %w", err)
		}
	}
	data, err := input.ReadAll(text, maxRunBytes)
	return input.ToUTF8(data), err
}
