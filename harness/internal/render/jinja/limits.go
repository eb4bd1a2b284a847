package jinja

import (
	"strings"
	"time"
)

// Limits on one rendering, far above real use. docs/inputs.md states them.
const (
	// maxDepth is for anything that nests: tags, brackets, data, and includes, macros and variables that call each other.
	maxDepth = 100
	// maxOperations is for operations that wait on each other, as in 1 + 1 + 1.
	maxOperations = 10_000
	// maxText is for a template, a file of variables, the output, and any one text on the way.
	maxText = 16 << 20
	// maxHandled is for all the texts that a rendering reads and makes, added up.
	maxHandled = 512 << 20
	// A step is a token, an operation, a turn of a loop, or an item that an operation visits.
	maxSteps = 2_000_000
	maxTime  = 30 * time.Second
)

// budget is what a rendering has used.
type budget struct {
	depth, operations, handled, steps int
	// abandoned is closed once nobody waits for the result.
	abandoned chan struct{}
}

func (r *renderer) spend(steps int) {
	select {
	case <-r.abandoned:
		r.fail("rendering was stopped")
	default:
	}
	if steps > maxSteps-r.steps {
		r.fail("rendering is past the limit of %d steps", maxSteps)
	}
	r.steps += max(0, steps)
}

// handle accounts for a text.
func (r *renderer) handle(size int) {
	r.reserve(1, size)
	r.handled += size
	if r.handled > maxHandled {
		r.fail("rendering is past the limit of %d MiB of text in all", maxHandled>>20)
	}
}

// reserve refuses a text of count pieces before it is made.
func (r *renderer) reserve(count, size int) {
	if count > 0 && size > maxText/count {
		r.fail("a text is past the limit of %d MiB", maxText>>20)
	}
}

// descend counts one level of nesting, until ascend.
func (r *renderer) descend() {
	r.spend(1)
	r.depth++
	if r.depth > maxDepth {
		r.fail("nesting is past the limit of %d levels; does something include, call or hold itself?", maxDepth)
	}
}

func (r *renderer) ascend() { r.depth-- }

func (r *renderer) write(out *strings.Builder, text string) {
	r.reserve(1, out.Len()+len(text))
	r.handle(len(text))
	out.WriteString(text)
}
