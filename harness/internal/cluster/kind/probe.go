package kind

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Probe is one connection or request from a node. It needs no image and no pod.
type Probe struct {
	// Address is IP:PORT.
	Address string
	// URL is empty for a connection that is closed at once. Its host is sent, and never resolved.
	URL string
	// ServerName, without a URL, asks for the certificates that the server shows for that name.
	ServerName string
	// Body is text to look for in the answer.
	Body    string
	Timeout time.Duration
}

// ProbeResult is what came of a probe that was sent.
type ProbeResult struct {
	// Exit is curl's exit status. A connection that fails has that of curl's own: 7.
	Exit int
	// Status is the HTTP status, or 0 if none came.
	Status  int
	HasBody bool
	Error   string
	// Location is the whole URL that a redirect names. Only GetAll gives it.
	Location string
	// Certificates is the server's chain, as PEM, perhaps with other text between the blocks.
	Certificates string
}

// probeScript reads one probe a line, with | between its fields, and answers each on a line in any order.
// A body is searched on the node, so none reaches the evidence.
const probeScript = `
probe() {
  local out code=0 status=0 found=0 line hostPort=$ip:$port
  [[ $ip == *:* ]] && hostPort=[$ip]:$port
  if [ -z "$url" ]; then
    out=$(timeout "$seconds" bash -c 'exec 3<>"/dev/tcp/$0/$1"' "$ip" "$port" 2>&1) || { code=7; out=${out##*: }; out=${out:-timed out}; }
    if [ -n "$name" ] && [ "$code" = 0 ]; then
      # A line at a time, since a long write could mix with another probe's.
      timeout "$seconds" openssl s_client -connect "$hostPort" -servername "$name" -showcerts -no-CAfile -no-CApath </dev/null |
        sed -n '/^-----BEGIN CERTIFICATE/,/^-----END CERTIFICATE/p' | while read -r line; do echo "$id pem $line"; done
    fi
  else
    out=$(curl -q --silent --globoff --noproxy '*' --max-time "$seconds" --max-filesize 8M --insecure \
      --connect-to "::$hostPort" --write-out '\n%{http_code} %{errormsg}' --url "$(printf %b "$url")") || code=$?
    printf -v body %b "$body"
    [[ ${out%$'\n'*} == *"$body"* ]] && found=1
    read -r status out <<<"${out##*$'\n'}"
  fi
  printf '%s %s %s %s %s\n' "$id" "$code" "${status:-0}" "$found" "${out:0:500}"
} 2>/dev/null
for program in curl openssl; do
  command -v $program >/dev/null || { echo "the node image has no $program" >&2; exit 1; }
done
while IFS='|' read -r id seconds ip port url name body; do probe & done`

// prober is one long-running shell on a node. Starting one for each probe would take longer than the probe.
type prober struct {
	input *os.File
	// ended is closed when the shell has, and err is then set.
	ended chan struct{}
	err   error

	mu      sync.Mutex
	sent    int
	waiting map[int]chan ProbeResult
}

// Probe sends one from a node. An error means that it could not be sent, which says nothing of its target.
func (c *Cluster) Probe(ctx context.Context, node string, probe Probe) (ProbeResult, error) {
	p, err := c.proberOn(node)
	if err != nil {
		return ProbeResult{}, err
	}
	ip, port, err := net.SplitHostPort(probe.Address)
	if err != nil {
		return ProbeResult{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probe.Timeout+engineTimeout, ErrNoAnswer)
	defer cancel()
	escape := strings.NewReplacer(`\`, `\\`, "|", `\x7c`, "\n", `\n`).Replace
	answer := make(chan ProbeResult, 1)

	p.mu.Lock()
	p.sent++
	p.waiting[p.sent] = answer
	_ = p.input.SetWriteDeadline(time.Now().Add(engineTimeout)) // a pipe takes one
	_, _ = fmt.Fprintf(p.input, "%d|%g|%s|%s|%s|%s|%s\n",       // if it fails, the shell has ended or hangs
		p.sent, probe.Timeout.Seconds(), ip, port, escape(probe.URL), probe.ServerName, escape(probe.Body))
	p.mu.Unlock()

	select {
	case result := <-answer:
		return result, nil
	case <-p.ended:
		return ProbeResult{}, fmt.Errorf("probing from %s: %w", node, p.err)
	case <-ctx.Done():
		return ProbeResult{}, fmt.Errorf("probing from %s: %w", node, context.Cause(ctx))
	}
}

// proberOn starts a new shell if the last has ended, as it does when its node restarts.
func (c *Cluster) proberOn(node string) (*prober, error) {
	c.probing.Lock()
	defer c.probing.Unlock()
	if p := c.probers[node]; p != nil && !isClosed(p.ended) {
		return p, nil
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &prober{input: input, ended: make(chan struct{}), waiting: map[int]chan ProbeResult{}}
	output, stdout := io.Pipe()
	go func() {
		// It ends with its node, or with its input, which closes at the latest when this process ends.
		err := c.exec(context.Background(), node, stdin, stdout, "bash", "-c", probeScript)
		p.err = errors.Join(errors.New("its shell ended"), err, stdin.Close(), input.Close())
		_ = stdout.Close() // closing a pipe cannot fail
	}()
	go p.readAnswers(output)
	if c.probers == nil {
		c.probers = map[string]*prober{}
	}
	c.probers[node] = p
	return p, nil
}

func (p *prober) readAnswers(output io.Reader) {
	defer close(p.ended)
	chains := map[string]string{}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if id, line, isPEM := strings.Cut(lines.Text(), " pem "); isPEM && !strings.Contains(id, " ") {
			chains[id] += line + "\n"
			continue
		}
		fields := append(strings.SplitN(lines.Text(), " ", 5), "", "", "", "")
		number := func(i int) int {
			n, _ := strconv.Atoi(fields[i]) // the script wrote it
			return n
		}
		p.mu.Lock()
		if answer := p.waiting[number(0)]; answer != nil {
			answer <- ProbeResult{
				Exit: number(1), Status: number(2), HasBody: number(3) == 1, Error: fields[4],
				Certificates: chains[fields[0]],
			}
			delete(chains, fields[0])
			delete(p.waiting, number(0))
		}
		p.mu.Unlock()
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
