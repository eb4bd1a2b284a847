package fakecluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
)

// FollowAudit copies a control plane's audit log, from its first line, until the context ends or the stream does.
func (c *Cluster) FollowAudit(ctx context.Context, name string, to io.Writer) error {
	var log *stream
	err := c.onNode(ctx, "FollowAudit", name, func(n *node) {
		read, ends := 0, n.auditEnds
		log = c.newStream(ctx, func() ([]byte, error) {
			data := slices.Clone(n.audit[read:])
			read = len(n.audit)
			if n.auditEnds != ends {
				return data, cmp.Or(n.auditErr, io.EOF)
			}
			return data, nil
		})
	})
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = io.Copy(to, log)
	return err
}

// EndAudit has the calls of FollowAudit that are open on a node return err. The log itself goes on.
func (c *Cluster) EndAudit(name string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endAudit(c.node(name), err)
}

func (c *Cluster) endAudit(n *node, err error) {
	n.auditEnds, n.auditErr = n.auditEnds+1, err
	c.changed.Broadcast()
}

// AddAudit adds an event to a node's log. Its ID, stage and times are filled in if they are empty.
func (c *Cluster) AddAudit(name string, event auditv1.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log(c.node(name), event)
}

// DropAudit has every log lose its events for a while. It returns at once.
func (c *Cluster) DropAudit(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.auditLostUntil = time.Now().Add(d)
}

func (c *Cluster) log(n *node, e auditv1.Event) {
	if time.Now().Before(c.auditLostUntil) {
		return
	}
	e.Kind, e.APIVersion, e.Level = "Event", auditv1.SchemeGroupVersion.String(), auditv1.LevelMetadata
	e.AuditID, e.Stage = cmp.Or(e.AuditID, c.newUID()), cmp.Or(e.Stage, auditv1.StageResponseComplete)
	e.RequestReceivedTimestamp = cmp.Or(e.RequestReceivedTimestamp, metav1.NowMicro())
	e.StageTimestamp = cmp.Or(e.StageTimestamp, metav1.NowMicro())
	n.audit = fmt.Appendf(n.audit, "%s\n", mustJSON(e))
	c.changed.Broadcast()
}

func (c *Cluster) auditEvent(r Request, allowed bool, code int, err error) auditv1.Event {
	e := auditv1.Event{
		AuditID: c.newUID(), RequestURI: r.URL.RequestURI(), Verb: r.Verb, User: r.user,
		ResponseStatus: &metav1.Status{Code: int32(code)},
		Annotations:    map[string]string{"authorization.k8s.io/decision": "forbid"},
	}
	if allowed {
		e.Annotations["authorization.k8s.io/decision"] = "allow"
	}
	if err != nil {
		e.ResponseStatus = statusOf(err)
	}
	if r.impersonated {
		e.User, e.ImpersonatedUser = harnessUser, &r.user
	}
	if r.Resource != "" {
		e.ObjectRef = &auditv1.ObjectReference{
			APIGroup: r.Group, APIVersion: r.Version, Resource: r.Resource, Subresource: r.Subresource,
			Namespace: r.Namespace, Name: r.Name,
		}
	}
	if r.api.removedIn != 0 {
		e.Annotations["k8s.io/deprecated"] = "true"
		e.Annotations["k8s.io/removed-release"] = fmt.Sprintf("1.%d", r.api.removedIn)
	}
	return e
}

var harnessUser = authenticationv1.UserInfo{
	Username: kind.User, Groups: []string{"system:masters", "system:authenticated"},
}

// mustJSON is for API objects, which always have an encoding.
func mustJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
