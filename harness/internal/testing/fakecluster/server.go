package fakecluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"syscall"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Request is a call to the API server. Its Verb is the authorizer's, such as list or create.
type Request struct {
	rbac.Call
	Version string
	URL     *url.URL
	// Body is as it was sent, and so may be protobuf.
	Body    []byte
	Context context.Context

	user         authenticationv1.UserInfo
	impersonated bool
	contentType  string
	api          api
	setsStatus   bool
}

var (
	errRefused   = fmt.Errorf("dial tcp: connect: %w", syscall.ECONNREFUSED)
	errNotServed = &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound,
		Message: "the server could not find the requested resource",
	}}
)

// parseCall reads "GET /api/v1/pods?watch=true".
func parseCall(call string) Request {
	method, target, _ := strings.Cut(call, " ")
	path, query, _ := strings.Cut(target, "?")
	return parseRequest(method, &url.URL{Path: path, RawQuery: query})
}

func parseRequest(method string, target *url.URL) Request {
	r := Request{URL: target}
	r.Verb = strings.ToLower(method)
	parts := strings.Split(strings.Trim(target.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		r.Version, parts = parts[1], parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		r.Group, r.Version, parts = parts[1], parts[2], parts[3:]
	default:
		r.NonResourceURL = target.Path
		return r
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" {
		r.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	r.Resource, r.Name, r.Subresource = parts[0], parts[1], parts[2]
	switch {
	case method == http.MethodPost:
		r.Verb = "create"
	case method == http.MethodPut:
		r.Verb = "update"
	case r.Verb == "get" && target.Query().Get("watch") == "true":
		r.Verb = "watch"
	case r.Verb == "get" && r.Name == "":
		r.Verb = "list"
	}
	return r
}

type transport struct{ *Cluster }

func (c transport) RoundTrip(sent *http.Request) (*http.Response, error) {
	r := parseRequest(sent.Method, sent.URL)
	r.Context, r.contentType, r.user = sent.Context(), sent.Header.Get("Content-Type"), harnessUser
	if name := sent.Header.Get("Impersonate-User"); name != "" {
		groups := slices.Concat(sent.Header.Values("Impersonate-Group"), rbac.GroupsOf(name))
		r.user, r.impersonated = authenticationv1.UserInfo{Username: name, Groups: groups}, true
	}
	r.Subject = r.user.Username
	if sent.Body != nil {
		defer sent.Body.Close()
		var err error
		r.Body, err = io.ReadAll(sent.Body)
		if err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	server, intercept := c.pickServer(logged(r)), c.interceptor
	c.noteWrite(r)
	c.mu.Unlock()
	if server == nil {
		return nil, errRefused
	}
	// cluster.Patient repeats a write only if it was never sent.
	if trace := httptrace.ContextClientTrace(r.Context); trace != nil && trace.WroteHeaders != nil {
		trace.WroteHeaders()
	}
	var err error
	if intercept != nil && r.Context.Err() == nil {
		err = intercept(r)
	}
	if _, isAnswer := errors.AsType[*apierrors.StatusError](err); r.Context.Err() != nil || err != nil && !isAnswer {
		return nil, cmp.Or(r.Context.Err(), err)
	}
	code, body := c.serve(server, r, err)
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: code, Header: header, Body: body, Request: sent}, nil
}

// logged follows the real cluster's audit policy.
func logged(r Request) bool {
	return r.Group == audit.CanaryGroup || !slices.Contains([]string{"get", "list", "watch"}, r.Verb)
}

// pickServer gives nil if none is up. Only logged requests move the turn, or a regular reader could keep every
// canary from one server.
func (c *Cluster) pickServer(nextTurn bool) *node {
	up := slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !n.serving() })
	if len(up) == 0 || c.life.Err() != nil {
		return nil
	}
	if nextTurn {
		c.turn++
	}
	return up[c.turn%len(up)]
}

func (c *Cluster) serve(server *node, r Request, intercepted error) (int, io.ReadCloser) {
	c.mu.Lock()
	defer c.mu.Unlock()
	denial, unserved := c.authorize(r), c.findAPI(server, &r)
	var answer any
	err := cmp.Or(denial, intercepted, unserved)
	if err == nil {
		answer, err = c.handle(server, r)
	}
	code := http.StatusOK
	if err != nil {
		answer, code = statusOf(err), int(statusOf(err).Code)
	} else if r.Verb == "create" {
		code = http.StatusCreated
	}
	if logged(r) {
		c.log(server, c.auditEvent(r, denial == nil, code, err))
	}
	if body, isRaw := answer.(io.ReadCloser); isRaw {
		return code, body
	}
	return code, io.NopCloser(bytes.NewReader(mustJSON(answer)))
}

func (c *Cluster) handle(server *node, r Request) (any, error) {
	switch {
	case r.Resource == "":
		return c.discover(server, r.NonResourceURL)
	case r.Resource == "subjectaccessreviews":
		return c.review(r)
	case r.Subresource == "eviction":
		return c.evict(r)
	case r.Subresource == "binding":
		return c.bind(r)
	case r.Subresource == "log":
		return c.podLog(r)
	case r.Subresource != "" && r.Subresource != "status":
		return nil, errNotServed
	}
	r.setsStatus = r.Subresource == "status"
	switch r.Verb {
	case "get":
		o, err := c.find(r)
		if err != nil {
			return nil, err
		}
		return r.api.present(o), nil
	case "list":
		return c.list(r)
	case "watch":
		return c.watch(server, r)
	case "create", "update":
		return c.createOrUpdate(r)
	case "patch":
		return c.patch(r)
	}
	return c.deleteRequested(r)
}

func statusOf(err error) *metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		known = apierrors.NewBadRequest(err.Error())
	}
	status := known.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	return &status
}
