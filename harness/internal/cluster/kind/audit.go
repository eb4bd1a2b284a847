package kind

import (
	"context"
	"io"
	"os"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// User is the harness's own name in the cluster.
const User = "rehearse"

// Metadata holds no request or response body, and so no Secret's data. Only an access review's answer is in its body.
// The harness's own reads would be most of the log, and say nothing.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, users: [` + User + `], resources: [{group: ` + audit.CanaryGroup + `}]}
  - {level: None, users: [` + User + `], verbs: [get, list, watch]}
  - {level: None, users: [` + User + `], resources: [{group: authorization.k8s.io}]}
  - level: RequestResponse
    resources:
      - group: authorization.k8s.io
        resources: [subjectaccessreviews, localsubjectaccessreviews, selfsubjectaccessreviews]
  - {level: Metadata}
`

// followScript keeps the file open, and reads it to its end before it moves to a new one, so that
// neither rotation nor removal loses a line. tail -F promises neither. The API server of the last
// control plane to join may not have made the file yet.
const followScript = `
pause() { read -r -t 0.2 || [ $? -gt 128 ] || exit; }
until [ -e "$0" ]; do pause; done
while exec 3<"$0"; do
  while [ ! -e "$0" ] || [ "$0" -ef /dev/fd/3 ]; do
    cat <&3 || exit
    pause
  done
  cat <&3 || exit
done
exit 1`

// FollowAudit copies a control plane's audit log, from its first line, until the context ends or the node does.
func (c *Cluster) FollowAudit(ctx context.Context, node string, to io.Writer) error {
	// The script paces itself on its input, and ends when that closes.
	idle, open, err := os.Pipe()
	if err != nil {
		return err
	}
	defer idle.Close()
	defer open.Close()
	return c.exec(ctx, node, idle, to, "bash", "-c", followScript, kindspec.AuditDir+"/audit.log")
}
