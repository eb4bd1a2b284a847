// Package rbac describes API calls, reads refusals of them, and says which rules would allow them.
package rbac

import (
	"cmp"
	"path"
	"strings"
)

const serviceAccountPrefix = "system:serviceaccount:"

// Call is what the authorizer is asked about.
type Call struct {
	Subject        string `json:"subject"`
	Verb           string `json:"verb"`
	Group          string `json:"group"`
	Resource       string `json:"resource"`
	Subresource    string `json:"subresource"`
	Namespace      string `json:"namespace"`
	Name           string `json:"name"`
	NonResourceURL string `json:"nonResourceURL"`
}

// ServiceAccount gives the user name of a service account.
func ServiceAccount(namespace, name string) string {
	return serviceAccountPrefix + namespace + ":" + name
}

// SplitServiceAccount is the reverse of ServiceAccount.
func SplitServiceAccount(subject string) (namespace, name string, ok bool) {
	rest, prefixed := strings.CutPrefix(subject, serviceAccountPrefix)
	namespace, name, ok = strings.Cut(rest, ":")
	return namespace, name, ok && prefixed
}

// Short writes a service account as namespace/name.
func Short(subject string) string {
	if namespace, name, ok := SplitServiceAccount(subject); ok {
		return namespace + "/" + name
	}
	return subject
}

// FullResource is the resource as a rule names it: pods/log.
func (c Call) FullResource() string { return path.Join(c.Resource, c.Subresource) }

// Action describes the call without its subject: "list configmaps (cluster scope)".
func (c Call) Action() string {
	if c.NonResourceURL != "" {
		return c.Verb + " " + c.NonResourceURL
	}
	what := c.Resource
	if c.Group != "" {
		what += "." + c.Group
	}
	what = path.Join(what, c.Subresource)
	if c.Name != "" {
		what += ` "` + c.Name + `"`
	}
	if c.Namespace == "" {
		return c.Verb + " " + what + " (cluster scope)"
	}
	return c.Verb + " " + what + " in " + c.Namespace
}

// Key orders calls, and tells one from another.
func (c Call) Key() string {
	return strings.Join([]string{c.Subject, c.Group, c.Resource, c.Subresource, c.NonResourceURL, c.Namespace, c.Name, c.Verb}, "\x00")
}

// Compare sorts calls by subject, then resource.
func Compare(a, b Call) int { return cmp.Compare(a.Key(), b.Key()) }
