package input

import (
	"io"
	"os"
	"sync"
)

// maxPipeBytes is no less than any limit that ReadFile is given.
const maxPipeBytes = 64 << 20

// pipes holds what each pipe gave, by path. It belongs to the process, since a pipe can be read only once,
// and one such as <(helm template ...) is first read to tell what it is, or is named for both sides of a diff.
var pipes struct {
	sync.Mutex
	byPath map[string]pipe
}

type pipe struct {
	info os.FileInfo
	read func() ([]byte, error)
}

func readPipe(path string, info os.FileInfo) ([]byte, error) {
	pipes.Lock()
	p, known := pipes.byPath[path]
	if !known || !os.SameFile(p.info, info) { // /dev/fd/63 may be another pipe by now
		p = pipe{info, sync.OnceValues(func() ([]byte, error) {
			file, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			return io.ReadAll(io.LimitReader(file, maxPipeBytes+1))
		})}
		if pipes.byPath == nil {
			pipes.byPath = map[string]pipe{}
		}
		pipes.byPath[path] = p
	}
	pipes.Unlock()
	return p.read()
}
