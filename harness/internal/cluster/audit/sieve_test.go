package audit

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// randomLine draws from few users and calls, so that denials often heal and come back.
func randomLine(random *rand.Rand, second int) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	resource := pick("pods", "leases")
	uri, object := "/api/v1/"+resource, `"objectRef":{"resource":"`+resource+`"},`
	if random.IntN(6) == 0 {
		uri, object = "/readyz", ""
	}
	code, decision, message := pick("200", "201"), "allow", ""
	switch random.IntN(12) {
	case 0:
		code, decision = "403", "forbid"
	case 1:
		code, message = "403", resource+` \"a\" is forbidden: `
	}
	return fmt.Sprintf(`{"auditID":"%d","requestURI":%q,"verb":%q,"user":{"username":%q,"uid":"%d"},%s"sourceIPs":["192.0.2.1"],"userAgent":"kubelet/1",%s`+
		`"responseStatus":{"message":"%s","code":%s},"requestReceivedTimestamp":"2026-01-01T00:%02d:%02d.000000Z","annotations":{"authorization.k8s.io/decision":%q}}`,
		second, uri, pick("list", "create", "patch"), pick("a", `b\c`, "system:anonymous", "system:node:n", loopback), second/40,
		pick("", "", "", "", `"impersonatedUser":{"username":"a"},`), object, message, code, second/60, second%60, decision)
}

func fates(denials []Denial) (list []string) {
	for _, d := range denials {
		list = append(list, fmt.Sprint(d.Call, d.Count, d.Times, d.AllowedLater))
	}
	return list
}

func TestNeitherSkimmingNorOrderChangesAResult(t *testing.T) {
	passedOver, healed := 0, 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		sieved, decoded, shuffled, live := NewLog(), NewLog(), NewLog(), NewDenials()
		var liveStarts Starts
		var lines []string
		decoded.Each = func(e *Event) {
			live.Add(e)
			liveStarts.Add(e)
		}
		for second := range 150 {
			line := randomLine(random, second)
			lines = append(lines, line)
			if NewLog().skim([]byte(line)) {
				passedOver++
			}
			buffer := []byte(line)
			require.True(t, sieved.Add(buffer))
			clear(buffer) // as a reader would reuse it
			require.True(t, decoded.Add([]byte(line)))
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		for _, line := range lines {
			require.True(t, shuffled.Add([]byte(line)))
		}
		require.Equal(t, decoded.List(), sieved.List(), "seed %d", seed)
		require.Equal(t, decoded.Starts(), sieved.Starts(), "seed %d", seed)
		require.Equal(t, fates(decoded.List()), fates(shuffled.List()), "seed %d", seed)
		require.Equal(t, fates(live.List()), fates(shuffled.List()), "seed %d", seed)
		require.Equal(t, liveStarts.Windows, shuffled.Starts(), "seed %d", seed)
		for _, d := range sieved.List() {
			if d.AllowedLater {
				healed++
			}
		}
	}
	assert.Greater(t, passedOver, 1000)
	assert.Greater(t, healed, 100)
}
