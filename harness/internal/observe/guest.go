package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// Guest says how to observe a cluster that is not ours. Nothing in it is changed.
type Guest struct {
	// Since is how far back logs and Events are read.
	Since time.Duration
	// Audited reads a saved audit log. It is nil when there is none.
	Audited func(context.Context) (*audit.Denials, []audit.Denial, error)
}

func (o *Observer) observeAsGuest(ctx context.Context, state evidence.State) (*evidence.Observation, error) {
	out := &evidence.Observation{State: state}
	known, denials := audit.NewDenials(), []audit.Denial(nil)
	if o.Guest.Audited == nil {
		o.cannotSee("denials that no pod logs and no Event tells of, nor revoked watches; those need an audit log")
	} else {
		var err error
		if known, denials, err = o.Guest.Audited(ctx); err != nil {
			return nil, err
		}
	}
	o.mu.Lock()
	o.denials, out.Lapses, o.lapses = known, o.listLapses(), nil
	if len(o.pods) == 0 && len(state.Pods) > 0 {
		out.Gaps = []string{"the pods could not be listed, so their logs were not read"}
	}
	for i := range denials {
		denials[i].Caller = o.caller(denials[i].Caller)
	}
	o.mu.Unlock()

	o.readLogs(ctx, state)
	denials = o.addEvents(ctx, o.quoteLogs(denials))
	out.Gaps = append(out.Gaps, o.unreadLogs()...)
	policy, err := ReadPolicy(ctx, o.patient)
	if err != nil {
		o.cannotSee("broken bindings: " + err.Error())
	}
	if err := o.review(ctx, denials, rbac.NewPolicy(policy)); err != nil {
		o.cannotSee("whether the denials still stand: " + err.Error())
	}
	// Without the Secrets, nothing shows that a log line holds none of their data.
	err = o.learnSecrets(ctx)
	if err == nil {
		o.quoteLastWords(out)
	} else {
		o.cannotSee("the Secrets, so no log is quoted")
	}
	for _, d := range denials {
		if err != nil {
			d.LogLine, d.Message = "", ""
		}
		out.Denials = append(out.Denials, d.Denial)
	}
	return out, nil
}

func (o *Observer) cannotSee(what string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Contains(o.unseen, evidence.Quoted(what)) {
		o.unseen = append(o.unseen, evidence.Quoted(what))
	}
}

// unreadLogs notes the logs that were not read. With no other source of denials, a log that we may not read is a gap.
func (o *Observer) unreadLogs() (gaps []string) {
	var unread []string
	forbidden := false
	o.mu.Lock()
	for _, record := range o.pods {
		for _, log := range record.logs {
			if log.unread != nil && record.Live() {
				unread, forbidden = append(unread, record.Namespace+"/"+record.Name), forbidden || apierrors.IsForbidden(log.unread)
			}
			log.unread = nil
		}
	}
	o.mu.Unlock()
	if unread == nil {
		return nil
	}
	what := fmt.Sprintf("the logs of %d containers, among them one of %s", len(unread), slices.Min(unread))
	if forbidden && o.Guest.Audited == nil {
		return []string{"may not read " + what}
	}
	o.cannotSee(what)
	return nil
}

// addEvents takes only the refusals of service accounts, since a review needs a subject's groups.
func (o *Observer) addEvents(ctx context.Context, denials []audit.Denial) []audit.Denial {
	events, err := o.patient.CoreV1().Events("").List(ctx, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	if err != nil {
		o.cannotSee("the Events: " + err.Error())
		return denials
	}
	for _, e := range events.Items {
		at := eventTime(e)
		for _, r := range rbac.ParseRefusals(e.Message) {
			_, _, isAccount := rbac.SplitServiceAccount(r.Subject)
			if isAccount && time.Since(at) < o.Guest.Since && !slices.ContainsFunc(denials, func(d audit.Denial) bool { return d.Call == r.Call }) {
				denials = append(denials, audit.Denial{
					Denial: evidence.Denial{Call: r.Call, Class: r.Class, Count: max(1, int(e.Count)), Times: []time.Time{at}, Last: at, Message: evidence.Quoted(e.Message)},
					User:   authenticationv1.UserInfo{Groups: rbac.GroupsOf(r.Subject)},
				})
			}
		}
	}
	return denials
}
