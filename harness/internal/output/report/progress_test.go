package report

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALogIsRemindedOfALongWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		progress, stop := NewProgress(&out, nil)
		progress.Done("s", "created\x1b")
		progress.Doing("s", "waiting")
		time.Sleep(2*reminder + time.Second/2) // on synctest's fake clock
		stop()
		assert.Equal(t, "[0:00] s: created\\x1b\n[0:15] s: waiting\n[0:30] s: waiting\n", out.String())
	})
}

func TestTheLiveLineFitsTheTerminalAndIsCleared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		progress, stop := NewProgress(&out, func() int { return 15 })
		progress.Doing("s", "waiting for a long name")
		stop()
		assert.Equal(t, "\r\x1b[K[0:00] s: wait\r\x1b[K", out.String())
	})
}
