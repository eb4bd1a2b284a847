package settle

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRecovery(t *testing.T) {
	// Patience is 60 s. Each function gives what is broken in one second.
	until := func(ends ...int) func(int) []string {
		return func(second int) (broken []string) {
			for _, end := range ends {
				if second < end {
					broken = append(broken, strconv.Itoa(end))
				}
			}
			return broken
		}
	}
	flaps := func(second int) []string { return []string{"a", "b"}[:1+second%2] }
	for want, broken := range map[int]func(int) []string{
		0: until(), 50: until(50), 60: until(999), 100: until(50, 100), 62: flaps, timeout: until(50, 100, 150, 200, 250, 999),
	} {
		recovery, second := NewRecovery(10*time.Second, timeout*time.Second, noon), 0
		for recovery.WorthWaiting(at(second), broken(second)) {
			second++
		}
		assert.Equal(t, want, second)
	}
}
