package kind

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// getsAtOnce is high because a server that is down may make every request wait for its timeout.
const getsAtOnce = 50

// answerMark begins what curl says of each request, which takes many lines if it has certificates.
const answerMark = "answer to "

// getScript ignores curl's exit status, which is that of one of its requests.
var getScript = fmt.Sprintf(
	"curl -q --silent --no-progress-meter --parallel --parallel-immediate --parallel-max %d --config - || true",
	getsAtOnce)

// GetAll sends a GET for each probe's URL from a node, with one curl. It follows no redirect, and keeps no body.
// A request that got no status has the Exit 1, because an older curl does not report its own.
// An error means that they could not be sent, which says nothing of their targets.
func (c *Cluster) GetAll(ctx context.Context, node string, probes []Probe) ([]ProbeResult, error) {
	var sections []string
	var longest time.Duration
	for i, p := range probes {
		longest = max(longest, p.Timeout)
		certificates := ""
		if strings.HasPrefix(p.URL, "https:") {
			certificates = "%{certs}" // curl before 7.88 leaves it out
		}
		sections = append(sections, fmt.Sprintf(`url = "%s"
connect-to = "::%s"
max-time = %g
write-out = "\n%s%d\t%%{http_code}\t%%{errormsg}\t%%{redirect_url}\n%s"
output = /dev/null
noproxy = "*"
user-agent = rehearse
insecure
no-sessionid
globoff
`, escapeURL(p.URL), p.Address, p.Timeout.Seconds(), answerMark, i, certificates))
	}
	rounds := time.Duration(len(probes)/getsAtOnce + 1)
	ctx, cancel := context.WithTimeoutCause(ctx, rounds*longest+engineTimeout, ErrNoAnswer)
	defer cancel()
	var output bytes.Buffer
	config := strings.NewReader(strings.Join(sections, "next\n"))
	if err := c.exec(ctx, node, config, &output, "sh", "-c", getScript); err != nil {
		return nil, fmt.Errorf("sending requests from %s: %w", node, err)
	}
	results, answered := make([]ProbeResult, len(probes)), 0
	for answer := range strings.SplitSeq(output.String(), "\n"+answerMark) {
		line, certificates, _ := strings.Cut(answer, "\n")
		fields := strings.SplitN(line, "\t", 4)
		i, err := strconv.Atoi(fields[0])
		if err != nil || len(fields) < 4 || i < 0 || i >= len(results) {
			continue
		}
		results[i] = ProbeResult{Location: fields[3], Certificates: certificates}
		results[i].Status, _ = strconv.Atoi(fields[1]) // curl wrote it
		// A stream has a status, and then runs into the timeout. That is an answer.
		if results[i].Status == 0 {
			results[i].Exit, results[i].Error = 1, fields[2]
		}
		answered++
	}
	if answered < len(probes) {
		return nil, fmt.Errorf("sending requests from %s: curl reported on %d of %d", node, answered, len(probes))
	}
	return results, nil
}

// escapeURL encodes each byte that could end a quoted string in curl's configuration, or that a URL may not hold.
func escapeURL(url string) string {
	var escaped strings.Builder
	for _, b := range []byte(url) {
		if b <= ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
