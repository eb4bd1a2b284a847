package kind

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// errCacheUnseen is for an engine in another container or on another machine. Docker then mounts empty folders.
var errCacheUnseen = errors.New("the engine cannot see rehearse's cache folder; " +
	"set REHEARSE_CACHE to a folder that the engine has under the same path")

// lookScript prints a word if the file is missing, since an exit status may as well be the engine's own.
const lookScript = `[ -f "$0" ] || echo missing`

// lacksAuditPolicy reports whether the first node, once booted, surely lacks the file that it mounts from the cache.
func (c *Cluster) lacksAuditPolicy(ctx context.Context) bool {
	said, _ := c.engine.quickly(ctx, "exec", c.name+"-control-plane",
		"sh", "-c", lookScript, kindspec.PolicyDir+"/policy.yaml")
	return strings.Contains(said, "missing")
}

// diagnoseCache reads a file of the cache from a container. It pulls no image for that.
func (e Engine) diagnoseCache(ctx context.Context, dir string, images []string) Diagnosis {
	d := Diagnosis{Name: "cache folder", Found: dir}
	i := slices.IndexFunc(images, func(image string) bool { return e.imageID(ctx, image) != "" })
	if i < 0 {
		d.Found += "; with no node image yet, it was not tried from the engine"
		return d
	}
	switch seen, err := e.sees(ctx, dir, images[i]); {
	case err != nil:
		d.Advice = "it could not be tried from the engine: " + err.Error()
	case !seen:
		d.Advice, d.Fatal = errCacheUnseen.Error(), true
	}
	return d
}

func (e Engine) sees(ctx context.Context, dir, image string) (bool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return false, err
	}
	marker, err := os.CreateTemp(dir, "doctor-")
	if err != nil {
		return false, err
	}
	defer os.Remove(marker.Name())
	defer marker.Close()
	// A node runs without SELinux's labels too.
	said, err := e.quickly(ctx, "run", "--rm", "--network=none", "--security-opt=label=disable",
		"--volume", dir+":/cache:ro", "--entrypoint=sh", qualified(image),
		"-c", lookScript, "/cache/"+filepath.Base(marker.Name()))
	return !strings.Contains(said, "missing"), err
}
