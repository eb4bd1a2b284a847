package logline

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// The lines are composed in the formats of common logging libraries.
func TestSeverity(t *testing.T) {
	for line, want := range map[string]Severity{
		`E0102 15:04:05.123456       1 reflector.go:150] "Failed to watch" err="no such kind"`: Error,
		`I0102 15:04:05.123456       1 sync.go:10] "retrying" err="connection refused"`:        Ordinary,
		`W0102 15:04:05.123456       1 warnings.go:70] failed to list, will retry`:             Ordinary,
		`F0102 15:04:05.123456       1 main.go:9] no configuration`:                            Fatal,
		`{"level":"error","ts":1.7e9,"msg":"Reconciler error"}`:                                Error,
		`{"level":"info","msg":"recovered","error":"timeout"}`:                                 Ordinary,
		`{"severity": "CRITICAL", "message": "disk"}`:                                          Fatal,
		`{"level":50,"msg":"request"}`:                                                         Error,
		`{"level":30,"msg":"request failed"}`:                                                  Ordinary,
		`{"t":{"$date":"2026-01-02"},"s":"E","c":"STORAGE","msg":"open"}`:                      Error,
		`ts=2026-01-02T15:04:05Z caller=main.go:1 level=error msg="reload"`:                    Error,
		`time="2026-01-02" level=warning msg="cannot resolve"`:                                 Ordinary,
		"2026-01-02T15:04:05Z\terror\tsetup\tno leader":                                        Error,
		"2026-01-02T15:04:05Z\tINFO\tcontroller\tfailed once":                                  Ordinary,
		"\x1b[90m2026-01-02T15:04:05Z\x1b[0m \x1b[31mERR\x1b[0m no such entry point":           Error,
		`2026/01/02 15:04:05 [error] 29#29: *1 connect() failed`:                               Error,
		`2026/01/02 15:04:05 [emerg] 1#1: host not found in upstream`:                          Fatal,
		`2026-01-02 15:04:05.123 UTC [9] PANIC:  could not locate a valid checkpoint record`:   Panic,
		`2026-01-02 15:04:05.123 UTC [9] LOG:  invalid checkpoint record`:                      Ordinary,
		`2026-01-02 15:04:05.123 ERROR 1 --- [main] o.s.boot.Application : run`:                Error,
		`2026-01-02 15:04:05.123456 E | etcdserver: publish`:                                   Error,
		`panic: runtime error: index out of range`:                                             Panic,
		`Error: no such file`:                                                   Error,
		`ValueError: not a port`:                                                Failure,
		`flag provided but not defined: -x`:                                     Failure,
		`2026/01/02 15:04:05 round failed: connection refused`:                  Failure,
		`sync done: 12 written, 0 errors, failed=0, error=<nil>`:                Ordinary,
		`10.0.0.1 - - [02/Jan/2026:15:04:05 +0000] "GET /error HTTP/1.1" 200 5`: Ordinary,
		"\tat shop.Errors.failed(Errors.java:5)":                                Ordinary,
		`listening on :8080`:                                                    Ordinary,
	} {
		assert.Equal(t, want, SeverityOf(Plain(line)), line)
	}
}

func TestPatternMasksOnlyWhatVaries(t *testing.T) {
	const line = `E0102 15:04:05.1 1 sync.go:15] "cannot reach" pod="web-7d4b9c8f6d-xkzpq" addr="10.0.0.5:80" after=1.5s`
	for _, same := range []string{
		`E0304 01:02:03.9 7 loop.go:99] "cannot reach" pod="web-5f6c7b8d9c-bcdfg" addr="10.0.1.17:80" after=300ms`,
		`{"level":"error","ts":1.7e9,"caller":"a/sync.go:3","msg":"cannot reach","pod":"web-2x4z5","addr":"10.0.0.9:80","after":"2s"}`,
	} {
		assert.Equal(t, Pattern(line), Pattern(same))
	}
	assert.NotEqual(t, Pattern(line), Pattern(strings.Replace(line, "reach", "parse", 1)))
	assert.NotEqual(t, Pattern(`no matches for kind "Key"`), Pattern(`no matches for kind "Bundle"`))
}

func TestAnEndingQuotesTheLineThatExplains(t *testing.T) {
	for log, want := range map[string]string{
		"":                 "",
		"starting|stopped": "; its last line: stopped",
		"[9] PANIC:  no checkpoint|[17] FATAL:  starting up|[1] LOG:  shut down": "; it logged: [9] PANIC:  no checkpoint",
		"panic: nil map||goroutine 1 [running]:|main.failed(0x0)|\t/main.go:5":   "; it logged: panic: nil map",
		"flag provided but not defined: -x|Usage:|  -y\ton error":                "; it logged: flag provided but not defined: -x; its last line:   -y\ton error",
		"Traceback (most recent call last):|  File \"a.py\"|KeyError: 'url'":     "; its last line: KeyError: 'url'",
		"ERROR long ago|a|b|c|d|e|bye":                                           "; its last line: bye",
	} {
		var ending Ending
		for i, line := range strings.Split(log, "|") {
			ending.Add(time.Unix(int64(3*i), 0), line, SeverityOf(line))
		}
		assert.Equal(t, want, ending.Quote(), log)
	}
}
