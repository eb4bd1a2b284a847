package audit

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	kubejson "sigs.k8s.io/json"
)

// shapes are the forms of an event, each with a key that the others lack.
var shapes = []struct {
	key    string
	decode func([]byte) (*Event, error)
}{
	{`"auditID"`, decodeNative},
	{`"protoPayload"`, decodeGKE},
	{`"AuditId"`, decodeAKS},
}

// IsEventKey reports whether a JSON object with this key may be an event.
func IsEventKey(key []byte) bool {
	return string(key) == "auditID" || string(key) == "protoPayload" || string(key) == "AuditId"
}

// Decode reads a JSON object as the API server writes an event, or as GKE or AKS rewrite one.
func Decode(object []byte) (e *Event, isEvent bool) {
	for _, shape := range shapes {
		if !bytes.Contains(object, []byte(shape.key)) {
			continue
		}
		// An API server's own log lines have an auditID too, and no user.
		e, err := shape.decode(object)
		hasCaller := err == nil && (e.User.Username != "" || e.Stage != "" && e.Code() == http.StatusUnauthorized)
		if hasCaller && e.Verb != "" && (e.ObjectRef != nil || e.RequestURI != "") {
			// With any other decision, a denial would pass for an allowed request.
			return e, slices.Contains([]string{"", "allow", "forbid"}, e.Annotations[decisionKey])
		}
	}
	return nil, false
}

func decodeNative(object []byte) (*Event, error) {
	// The API's type takes only microseconds, which log stores round off.
	var e struct {
		auditv1.Event
		Received time.Time `json:"requestReceivedTimestamp"`
		Staged   time.Time `json:"stageTimestamp"`
	}
	err := kubejson.UnmarshalCaseSensitivePreserveInts(object, &e)
	e.RequestReceivedTimestamp, e.StageTimestamp = metav1.NewMicroTime(e.Received), metav1.NewMicroTime(e.Staged)
	return &Event{e.Event}, err
}

// decodeAKS reads a row of Log Analytics' AKSAudit or AKSAuditAdmin table.
func decodeAKS(object []byte) (*Event, error) {
	var row map[string]json.RawMessage
	if err := json.Unmarshal(object, &row); err != nil {
		return nil, err
	}
	fields := map[string]json.RawMessage{}
	for column, field := range aksColumns {
		cell := row[column]
		// The az command gives every cell as a string: an object as its JSON, and an empty one as None.
		var text string
		if json.Unmarshal(cell, &text) == nil {
			switch {
			case text == "" || text == "None" || text == "skipped-too-big-size-object":
				cell = nil
			case text[0] == '{' || text[0] == '[':
				cell = []byte(text)
			}
		}
		if cell != nil {
			fields[field] = cell
		}
	}
	native, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return decodeNative(native)
}

var aksColumns = map[string]string{
	"AuditId": "auditID", "Stage": "stage", "RequestUri": "requestURI", "Verb": "verb", "User": "user",
	"ImpersonatedUser": "impersonatedUser", "SourceIps": "sourceIPs", "UserAgent": "userAgent", "ObjectRef": "objectRef",
	"ResponseStatus": "responseStatus", "ResponseObject": "responseObject", "Annotations": "annotations",
	"RequestReceivedTime": "requestReceivedTimestamp", "StageReceivedTime": "stageTimestamp",
}
