package run

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

func TestStalls(t *testing.T) {
	// One sample a second, with a patience of three. A workload is well (.), or ill for no known reason (?),
	// or for a standing, recurring or final one. ! marks the samples in which it is stuck.
	reasons := map[byte]reason{'?': noReason, 's': standing, 'r': recurring, 'f': final}
	for _, c := range []struct{ name, own, other, want string }{
		{"slow is not stuck", "????????", "........", "        "},
		{"a reason, and patience", "?sssss..", "........", "    !!  "},
		{"a reason that went starts again", "sss?ssss", "........", "       !"},
		{"so does one that healed", "sss.ssss", "........", "       !"},
		{"a crash loop's good spells do not", "rr.rr.rr", "........", "   !!!!!"},
		{"what it may wait for has just come up", "ssssssss", "??......", "     !!!"},
		{"a failed Job", "f.......", "........", "!       "},
	} {
		s, own := newStalls(3*time.Second), evidence.Ref{Name: c.own}
		var got strings.Builder
		for i := range len(c.own) {
			var ailments []check.Ailment
			for _, samples := range []string{c.own, c.other} {
				if samples[i] != '.' {
					ailments = append(ailments, check.Ailment{Of: evidence.Ref{Name: samples}})
				}
			}
			s.update(time.Unix(int64(i), 0), ailments, func(a check.Ailment) reason { return reasons[a.Of.Name[i]] })
			got.WriteString(map[bool]string{true: "!", false: " "}[s.stuck(own)])
		}
		assert.Equal(t, c.want, got.String(), c.name)
	}
}
