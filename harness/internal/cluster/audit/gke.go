package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// gkeEntry is an entry of Cloud Logging.
type gkeEntry struct {
	InsertID  string
	Timestamp time.Time
	// Labels hold the event's annotations.
	Labels    map[string]string
	Operation struct {
		ID          string
		First, Last bool
	}
	ProtoPayload struct {
		ServiceName, MethodName, ResourceName string

		AuthenticationInfo struct{ PrincipalEmail, PrincipalSubject string }
		AuthorizationInfo  []struct {
			Granted  bool
			Resource string
		}
		RequestMetadata struct{ CallerIP, CallerSuppliedUserAgent string }
		Response        json.RawMessage
		Status          struct {
			Code    int
			Message string
		}
	}
}

// httpCodes is by gRPC's code. The others are the server's errors.
var httpCodes = map[int]int32{
	0: http.StatusOK, 3: http.StatusBadRequest, 5: http.StatusNotFound, 6: http.StatusConflict, 7: http.StatusForbidden,
	8: http.StatusTooManyRequests, 9: http.StatusBadRequest, 10: http.StatusConflict, 16: http.StatusUnauthorized,
}

func decodeGKE(object []byte) (*Event, error) {
	var entry gkeEntry
	if err := json.Unmarshal(object, &entry); err != nil {
		return nil, err
	}
	p := entry.ProtoPayload
	if p.ServiceName != "k8s.io" && !strings.HasPrefix(p.MethodName, "io.k8s.") {
		return nil, errors.New("the entry is another service's")
	}
	method := strings.Split(p.MethodName, ".")
	e := &Event{auditv1.Event{
		AuditID: types.UID(cmp.Or(entry.Operation.ID, entry.InsertID)), Stage: auditv1.StageResponseComplete,
		Verb: method[len(method)-1], Annotations: entry.Labels,
		SourceIPs: []string{p.RequestMetadata.CallerIP}, UserAgent: p.RequestMetadata.CallerSuppliedUserAgent,
		RequestReceivedTimestamp: metav1.NewMicroTime(entry.Timestamp), StageTimestamp: metav1.NewMicroTime(entry.Timestamp),
		ResponseStatus: &metav1.Status{Code: cmp.Or(httpCodes[p.Status.Code], http.StatusInternalServerError), Message: p.Status.Message},
	}}
	e.User.Username = cmp.Or(p.AuthenticationInfo.PrincipalEmail, p.AuthenticationInfo.PrincipalSubject)
	if entry.Operation.First && !entry.Operation.Last {
		e.Stage = auditv1.StageResponseStarted
	}
	if p.Response != nil {
		e.ResponseObject = &runtime.Unknown{Raw: p.Response}
	}
	name, granted := p.ResourceName, false
	for _, asked := range p.AuthorizationInfo {
		name, granted = cmp.Or(name, asked.Resource), asked.Granted
	}
	if e.Annotations[decisionKey] == "" && granted {
		e.Annotations = map[string]string{decisionKey: "allow"}
	} else if e.Annotations[decisionKey] == "" && e.Code() == http.StatusForbidden {
		e.Annotations = map[string]string{decisionKey: "forbid"}
	}
	if name != "" {
		e.RequestURI, e.ObjectRef = "/"+strings.TrimPrefix(name, "/"), gkeObject(name, method)
	}
	return e, nil
}

// gkeObject reads GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]], whose method ends in
// VERSION.RESOURCE[.SUBRESOURCE].VERB. It gives nil for a path that is no resource's.
func gkeObject(name string, method []string) *auditv1.ObjectReference {
	parts := strings.Split(name, "/")
	if len(parts) < 3 {
		return nil
	}
	version := slices.Index(method, parts[1])
	if version < 0 || version+2 >= len(method) {
		return nil
	}
	o := &auditv1.ObjectReference{APIGroup: parts[0], APIVersion: parts[1], Resource: method[version+1]}
	if o.APIGroup == "core" {
		o.APIGroup = ""
	}
	if version+3 < len(method) {
		o.Subresource = method[version+2]
	}
	parts = parts[2:]
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] == o.Resource {
		o.Namespace, parts = parts[1], parts[2:]
	}
	if len(parts) > 1 {
		o.Name = parts[1]
	}
	if o.APIGroup == "" && o.Resource == "namespaces" && method[len(method)-1] != "create" {
		o.Namespace = o.Name // as the authorizer is asked
	}
	return o
}
