// Package cachedir deletes old entries from the cache. REHEARSE_CACHE may name a folder that holds other people's files
// too, so an entry is deleted only if it has a name that rehearse gives.
package cachedir

import (
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// Sweep deletes the entries of a folder whose names match ours, and that have not been used for some time.
// It reports no error, since an entry that stays only takes room.
func Sweep(dir string, ours *regexp.Regexp, unused time.Duration) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && ours.MatchString(entry.Name()) && time.Since(info.ModTime()) >= unused {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
