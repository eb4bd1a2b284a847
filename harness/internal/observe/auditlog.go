package observe

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	kubejson "sigs.k8s.io/json"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
)

const (
	longestAuditLine = 4 << 20
	extractLines     = 20_000
)

func (o *Observer) followAudit(ctx context.Context, node string) {
	from, to := io.Pipe()
	defer from.Close()
	o.running.Go(func() { to.CloseWithError(o.FollowAudit(ctx, node, to)) })
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, longestAuditLine)
	for lines.Scan() {
		o.readAudit(node, lines.Bytes())
	}
	if ctx.Err() == nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.canaries.ended[node] = fmt.Sprintf("the audit log of %s is dead: %v", node, cmp.Or(lines.Err(), io.EOF))
	}
}

func (o *Observer) readAudit(node string, line []byte) {
	var event audit.Event
	err := kubejson.UnmarshalCaseSensitivePreserveInts(line, &event)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil {
		o.canaries.damaged[node] = true
		return
	}
	if event.ObjectRef != nil && event.ObjectRef.APIGroup == audit.CanaryGroup && event.User.Username == cluster.User {
		// Through the same test as any denial, or it would prove nothing.
		if _, refused := event.Refusal(); refused {
			o.canaries.saw(node, event.ObjectRef.Namespace)
		}
		return
	}
	o.starts[node].Add(&event)
	o.watches.Add(&event)
	o.uses.Add(&event)
	o.activity.Add(&event, time.Now())
	if denied := o.denials.Add(&event); denied && len(o.extract) < extractLines {
		o.extract = append(o.extract, bytes.Clone(line))
	}
}
