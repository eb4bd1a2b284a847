package scan

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// call is a request of the service account shop/cart, to list a resource in shop.
type call struct {
	second   int
	resource string
	denied   bool
}

// story has one denial that stands, and one that heals. No event has a message, so only the events can tell it.
var (
	story      = []call{{1, "pods", true}, {2, "services", true}, {3, "services", false}}
	storyTells = []string{"failing: list pods in shop", "healed: list services in shop"}
)

func (c call) time() string { return fmt.Sprintf("2026-01-01T10:00:%02d.000000Z", c.second) }

func (c call) answer() (code int, decision string) {
	if c.denied {
		return 403, "forbid"
	}
	return 200, "allow"
}

func (c call) native() string {
	code, decision := c.answer()
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"%d","stage":"ResponseComplete",`+
		`"requestURI":"/api/v1/namespaces/shop/%[2]s","verb":"list","user":{"username":"system:serviceaccount:shop:cart"},`+
		`"objectRef":{"resource":%[2]q,"namespace":"shop"},"responseStatus":{"metadata":{},"code":%d},`+
		`"requestReceivedTimestamp":%q,"annotations":{"authorization.k8s.io/decision":%q}}`,
		c.second, c.resource, code, c.time(), decision)
}

func (c call) gke() string {
	status := "{}"
	if c.denied {
		status = `{"code":7}`
	}
	return fmt.Sprintf(`{"insertId":"%d","protoPayload":{"authenticationInfo":{"principalEmail":"system:serviceaccount:shop:cart"},`+
		`"authorizationInfo":[{"granted":%t}],"methodName":"io.k8s.core.v1.%[3]s.list",`+
		`"resourceName":"core/v1/namespaces/shop/%[3]s","serviceName":"k8s.io","status":%s},"timestamp":%q}`,
		c.second, !c.denied, c.resource, status, c.time())
}

// aksRow is of the AKSAudit table. cell writes a column of the type dynamic.
func (c call) aksRow(cell func(string) string) string {
	code, decision := c.answer()
	return fmt.Sprintf(`{"Annotations":%s,"AuditId":"%d","ImpersonatedUser":"None","ObjectRef":%s,"RequestReceivedTime":%q,`+
		`"ResponseStatus":%s,"User":%s,"Verb":"list"}`,
		cell(`{"authorization.k8s.io/decision":"`+decision+`"}`), c.second,
		cell(`{"resource":"`+c.resource+`","namespace":"shop"}`), c.time(),
		cell(fmt.Sprintf(`{"code":%d}`, code)), cell(`{"username":"system:serviceaccount:shop:cart"}`))
}

// each writes the story, with every event in the place of the format's %s.
func each(format string, write func(call) string, between string) string {
	var parts []string
	for _, c := range story {
		parts = append(parts, fmt.Sprintf(format, write(c)))
	}
	return strings.Join(parts, between)
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func pretty(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "  ")
	return out.String()
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func csvRow(fields ...string) string {
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll([][]string{fields})
	return out.String()
}

func told(s *Scanner) (lines []string) {
	for _, f := range s.Findings() {
		lines = append(lines, string(f.Status)+": "+f.Action())
	}
	return slices.Sorted(slices.Values(lines))
}

func TestEveryExportTellsTheSameStory(t *testing.T) {
	inString := func(c call) string { return quoted(c.native()) }
	plain := each("%s\n", call.native, "")
	array := "[" + each("%s", call.native, ",") + "]"
	subscription := `{"messageType":"DATA_MESSAGE","logEvents":[` + each(`{"id":"1","message":%s}`, inString, ",") + "]}"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pretty(array))
	require.NoError(t, err)
	newestFirst := slices.Collect(strings.Lines(plain))
	slices.Reverse(newestFirst)

	for name, text := range map[string]string{
		"lines":           plain,
		"newest first":    strings.Join(newestFirst, ""),
		"no line breaks":  each("%s", call.native, ""),
		"CRLF and a BOM":  "\ufeff" + each("%s\r\n", call.native, "\r\n"),
		"CR":              each("%s\r", call.native, ""),
		"UTF-16":          utf16,
		"copytruncate":    strings.Repeat("\x00", 9000) + plain,
		"gzip":            gzipped(plain),
		"array":           array,
		"pretty array":    pretty(array),
		"pretty events":   each("%s\n", func(c call) string { return pretty(c.native()) }, ""),
		"EventList":       `{"kind":"EventList","items":` + array + "}",
		"in a bug report": "It fails {sometimes, on a 5\" screen:\n```json\n" + pretty(array) + "\n```\nThanks",
		"a time before":   each("2026-01-01T10:00:00Z %s\n", call.native, ""),
		"grep -Hn":        each("audit.log:12:%s\n", call.native, ""),
		"kubectl logs":    each("[pod/kube-apiserver/kube-apiserver] %s\n", call.native, ""),
		"coloured prefix": each("\x1b[32mapiserver\x1b[0m %s\n", call.native, ""),
		"pretty, and a prefix on each line": "2026-01-01T10:00:00Z " +
			strings.ReplaceAll(pretty(array), "\n", "\n2026-01-01T10:00:00Z "),
		"pretty, and quoted in a reply": "> " + strings.ReplaceAll(pretty(array), "\n", "\n> "),
		"Elasticsearch":                 `{"hits":{"hits":[` + each(`{"_id":"a","_source":%s}`, call.native, ",") + "]}}",

		"EKS, filter-log-events": pretty(`{"events":[` + each(`{"timestamp":1,"message":%s}`, inString, ",") + "]}"),
		"EKS, --output text":     each("EVENTS\t1\t%s\t2\n", call.native, ""),
		"EKS, Insights":          pretty(`{"results":[` + each(`[{"field":"@message","value":%s}]`, inString, ",") + "]}"),
		"EKS, Insights as CSV":   "@timestamp,@message\n" + each("%s", func(c call) string { return csvRow(c.time(), c.native()) }, ""),
		"EKS, Firehose":          gzipped(gzipped(subscription)),
		"EKS, Kinesis":           `{"Data":"` + base64.StdEncoding.EncodeToString([]byte(gzipped(subscription))) + `"}`,
		"GKE, gcloud":            pretty("[" + each("%s", call.gke, ",") + "]"),
		"GKE, a sink":            each("%s\n", call.gke, ""),
		"AKS, storage":           each(`{"category":"kube-audit","properties":{"log":%s}}`+"\n", inString, ""),
		"AKS, Event Hubs":        `{"records":[` + each(`{"properties":{"log":%s}}`, inString, ",") + "]}",
		"AKS, AzureDiagnostics":  pretty("[" + each(`{"log_s":%s}`, inString, ",") + "]"),
		"AKS, az":                pretty("[" + each("%s", func(c call) string { return c.aksRow(quoted) }, ",") + "]"),
		"AKS, a table's export":  each("%s\n", func(c call) string { return c.aksRow(strings.Clone) }, ""),
	} {
		s := New()
		if assert.NoError(t, s.Read(t.Context(), name, strings.NewReader(text)), name) {
			assert.Equal(t, storyTells, told(s), name)
			assert.Equal(t, len(story), s.Amount().Events, name)
		}
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	plain := each("%s\n", call.native, "")
	var tarred, zipped bytes.Buffer
	tw := tar.NewWriter(&tarred)
	require.NoError(t, tw.WriteHeader(&tar.Header{Name: "audit.log", Size: int64(len(plain))}))
	_, err := tw.Write([]byte(plain))
	require.NoError(t, err)
	zw := zip.NewWriter(&zipped)
	_, err = zw.Create("audit.log")
	require.NoError(t, err)
	require.NoError(t, zw.Close())
	asYAML := func(write func(call) string) string {
		data, err := yaml.JSONToYAML([]byte("[" + each("%s", write, ",") + "]"))
		require.NoError(t, err)
		return string(data)
	}
	noBOM, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	const badShape, badEvent = "a shape that cannot be read; export whole events as JSON", "cannot be read, and may be a denial"
	allowed, denied := story[2].native()+"\n", story[0].native()

	for name, c := range map[string]struct{ text, want string }{
		"tar":                   {tarred.String(), "neither text nor gzip"},
		"tar.gz":                {gzipped(tarred.String()), "neither text nor gzip"},
		"zip":                   {zipped.String(), "neither text nor gzip"},
		"zstd":                  {"\x28\xb5\x2f\xfd\x04\x58\x11\x00\x00a\n\x55\xc8\xcc\x1e", "neither text nor gzip"},
		"UTF-16 with no BOM":    {noBOM, "save it as UTF-8"},
		"cat of rotated logs":   {strings.Repeat(allowed, 50) + gzipped(plain), "log:51: gzipped data follows the text"},
		"YAML":                  {asYAML(call.native), badShape},
		"gcloud's default":      {asYAML(call.gke), badShape},
		"columns":               {"auditID,verb,objectRef.resource,responseStatus.code\n1,list,pods,403\n", badShape},
		"the legacy format":     {`2026-01-01T10:00:00Z AUDIT: id="1" method="GET" user="a" uri="/api/v1/pods"`, badShape},
		"Python's repr":         {strings.ReplaceAll(plain, `"`, `'`), badShape},
		"a denial cut short":    {allowed + denied[:len(denied)-20] + "\n" + allowed, "log:2: an audit event here " + badEvent},
		"cut before its answer": {allowed + denied[:200] + "\n" + allowed, "log:2: an audit event here " + badEvent},
		"an array cut short":    {"[\n" + allowed + ",", "the JSON ends before it is closed"},
		"an unknown decision":   {allowed + strings.Replace(denied, `"forbid"`, `"Forbid"`, 1), "log:2: an audit event here " + badEvent},
		"no reason for a 403": {
			strings.ReplaceAll(denied, "authorization.k8s.io/decision", "other"), "nothing says who refused them",
		},
	} {
		err := New().Read(t.Context(), "log", strings.NewReader(c.text))
		assert.ErrorContains(t, err, c.want, name)
		assert.ErrorAs(t, err, new(input.Problems), name)
	}
}

func TestTextThatOnlyMentionsAuditLogsIsRead(t *testing.T) {
	for _, text := range []string{
		`I ran: jq 'select(.responseStatus.code == 403) | .objectRef, .auditID, .requestURI' audit.log`,
		`I0101 httplog.go:132] "HTTP" verb="GET" URI="/readyz" audit-ID="1" resp=200`,
		"apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived, ResponseComplete]\n",
		`error validating data: unknown field "a" in io.k8s.api.core.v1.PodSpec`,
		"[INFO] starting\n{\n  \"level\": \"debug\"\n}\n",
	} {
		s := New()
		assert.NoError(t, s.Read(t.Context(), "log", strings.NewReader(text)), text)
		assert.Contains(t, s.Amount().String(), "text, with no audit event")
	}
}

func TestTheAmountCoversEveryFile(t *testing.T) {
	s := New()
	require.NoError(t, s.Read(t.Context(), "empty", strings.NewReader("")))
	assert.Equal(t, "read 0 lines in 1 file: the input is empty", s.Amount().String())

	// The newer part comes first, as a shell's audit* gives it, and was copied while it was being written.
	require.NoError(t, s.Read(t.Context(), "audit.log", strings.NewReader(story[2].native()+"\n"+story[2].native()[:200])))
	require.NoError(t, s.Read(t.Context(), "audit.log.1", strings.NewReader(story[0].native()+"\n"+story[1].native()+"\n")))
	assert.Equal(t, storyTells, told(s))
	assert.Equal(t,
		"read 4 lines in 3 files: 3 audit events, from 2026-01-01T10:00:01Z to 2026-01-01T10:00:03Z; not read whole: 1 event",
		s.Amount().String())
}

func TestA403WithNoReasonIsNotSkippedInSilence(t *testing.T) {
	s := New()
	bare := strings.Replace(story[0].native(), "authorization.k8s.io/decision", "other", 1)
	require.NoError(t, s.Read(t.Context(), "log", strings.NewReader(bare+"\n"+story[2].native())))
	assert.Contains(t, s.Amount().String(), "; not judged: 1 event with a 403 and no reason")
}

func TestAHealedDenialHidesOnlyWhatIsDatedNoLater(t *testing.T) {
	const refused = ` services is forbidden: User "system:serviceaccount:shop:cart" cannot list resource "services" ` +
		`in API group "" in the namespace "shop"` + "\n"
	healed := story[1].native() + "\n" + story[2].native() + "\n"
	before, after := "2026-01-01T10:00:02Z"+refused, "2026-01-05T00:00:00Z"+refused
	for name, c := range map[string]struct {
		other string
		fails bool
	}{
		"the same denial":           {before, false},
		"the same, in another zone": {"2026-01-01T12:00:02+02:00" + refused, false},
		"the same, cut off":         {before[:len(before)-12], false},
		"a later one":               {after, true},
		"both":                      {after + before, true},
		"one with no date":          {"E0101 10:00:02" + refused + before, true},
		"a later one, cut off":      {after[:len(after)-12], true},
		"a later event":             {call{9, "services", true}.native(), true},
		"an event with no time":     {strings.Replace(story[1].native(), "requestReceivedTimestamp", "other", 1), true},
	} {
		for _, files := range [][]string{{healed, c.other}, {c.other, healed}, {healed + c.other}} {
			s := New()
			for _, text := range files {
				require.NoError(t, s.Read(t.Context(), name, strings.NewReader(text)))
			}
			assert.Equal(t, c.fails, len(check.Faults(s.Findings(), nil, false)) > 0, name)
		}
	}
}
