package report

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// A CI log gets a line about a wait this often, so that it is never silent and never flooded.
const reminder = 15 * time.Second

// Progress tells what a run is doing: timed lines, and on a terminal one live line under them.
type Progress struct {
	out   io.Writer
	width func() int
	start time.Time

	mu       sync.Mutex
	live     string
	lastLine time.Time
}

// NewProgress takes the terminal's width, or nil for plain lines. Call the result to stop the live line's clock.
func NewProgress(out io.Writer, width func() int) (*Progress, func()) {
	p := &Progress{out: out, width: width, start: time.Now()}
	stop := make(chan struct{})
	go func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-stop:
				return
			case <-tick:
				p.Around(func() {
					if width == nil && p.live != "" && time.Since(p.lastLine) >= reminder {
						p.line(p.live)
					}
				})
			}
		}
	}()
	return p, func() {
		close(stop)
		p.Around(func() { p.live = "" })
	}
}

// Done writes a line that stays.
func (p *Progress) Done(scenario, text string) {
	p.Around(func() {
		p.live = ""
		p.line(scenario + ": " + text)
	})
}

// Doing says what is under way.
func (p *Progress) Doing(scenario, text string) {
	p.Around(func() { p.live = scenario + ": " + text })
}

// Around lifts the live line while something else is written.
func (p *Progress) Around(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width != nil {
		_, _ = io.WriteString(p.out, "\r\x1b[K")
	}
	write()
	if p.width != nil && p.live != "" {
		text := []rune(p.stamp(p.live))
		_, _ = io.WriteString(p.out, string(text[:max(0, min(len(text), p.width()-1))]))
	}
}

func (p *Progress) stamp(text string) string {
	elapsed := int(time.Since(p.start).Seconds())
	return fmt.Sprintf("[%d:%02d] %s", elapsed/60, elapsed%60, words.Printable(text))
}

func (p *Progress) line(text string) {
	p.lastLine = time.Now()
	_, _ = fmt.Fprintln(p.out, p.stamp(text))
}
