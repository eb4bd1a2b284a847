package experiment

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// The fix has its name only once it is proved.
const (
	fixFile      = "fix.yaml"
	unprovedFile = "fix.unproved.yaml"
)

const maxFixBytes = 16 << 20

// removeEarlierFix deletes what an earlier search wrote, and refuses a user's file of the same name.
// Ours is one that we would write again byte for byte, which a comment or another layout rules out.
func removeEarlierFix(file string) error {
	text, err := input.ReadFile(file, maxFixBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	objects, _ := source.Parse(file, text) // what does not parse is not equal below
	if err != nil || !bytes.Equal(text, rbac.Manifest(source.RBAC(objects, ""))) {
		return outdir.NotOurs(file)
	}
	return os.Remove(file)
}
