package scenario

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/jsonpath"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const maxNodesOfARole = 20

var safeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// validator checks what no single field can show. It is silent about a line that decoding has
// already faulted, since the second complaint would only follow from the first.
type validator struct {
	problems *input.Problems
	faulted  []int
}

func (v validator) require(ok bool, at input.Pos, format string, args ...any) {
	if !ok && at.Line != 0 && !slices.Contains(v.faulted, at.Line) {
		v.problems.Add(at, format, args...)
	}
}

func count(set ...bool) int {
	return len(slices.DeleteFunc(set, func(b bool) bool { return !b }))
}

func (s *Scenario) validate(problems *input.Problems) {
	v := validator{problems: problems}
	for _, p := range *problems {
		v.faulted = append(v.faulted, p.Line)
	}
	v.require(safeName.MatchString(s.Name.Value), s.Name.Pos,
		"a name has up to 100 letters, digits, dots, dashes and underscores, and starts with a letter or digit")
	v.require(s.Stack.Kubernetes != nil, s.Stack.Pos, "stack needs kubernetes, such as kubernetes: "+DefaultKubernetes)
	v.require(s.Settle < s.Timeout, s.Pos, "settle (%s) must be shorter than timeout (%s)", s.Settle, s.Timeout)
	v.helmMajor(s.Helm.Pos, s.Helm.Major)
	v.stack(s.Stack)
	for _, step := range s.Steps {
		v.step(step)
	}
	for _, a := range s.Availability {
		v.require(count(a.Service != "", a.APIService != "", a.Webhook != "") == 1, a.Pos, "name exactly one of service, apiService and webhook")
		v.require(a.Service == "" || strings.Count(a.Service, "/") == 1, a.Pos, "service is NAMESPACE/NAME")
		v.request(a)
	}
	for _, m := range s.Allow {
		v.require(strings.TrimSpace(m.Reason) != "", m.Pos, "an allowance needs a reason")
		v.require(m.Status == "", m.Pos, "an allowance takes no status")
	}
	for _, m := range slices.Concat(s.Allow, s.Expect) {
		if m.Step != nil {
			v.require(*m.Step >= 0 && *m.Step <= len(s.Steps), m.Pos, "there is no step %d", *m.Step)
		}
	}
}

var requestPath = regexp.MustCompile(`^(/[!-~]*)?$`)

func (v validator) request(a Availability) {
	requests := count(a.HTTP != nil, a.HTTPS != nil, a.TCP != nil)
	v.require(requests <= 1, a.Pos, "an entry has at most one of http, https and tcp; add another entry")
	v.require(requests == 0 || a.Service != "", a.Pos, "a request needs a service")
	v.require(requests > 0 || a.MaxUnavailableInDrain == nil, a.Pos, "maxUnavailableInDrain needs http, https or tcp")
	port := func(port int) {
		v.require(validation.IsValidPortNum(port) == nil, a.Pos, "port must be from 1 to 65535")
	}
	if a.TCP != nil {
		port(a.TCP.Port)
	}
	if r := cmp.Or(a.HTTP, a.HTTPS); r != nil {
		port(r.Port)
		validHost := r.Host == "" || validation.IsDNS1123Subdomain(strings.ToLower(r.Host)) == nil
		v.require(validHost, a.Pos, "host must be a name, such as shop.test, with no scheme or port")
		v.require(requestPath.MatchString(r.Path), a.Pos, "path must start with /, and hold only ASCII and no spaces")
		v.require(r.Status == 0 || r.Status >= 100 && r.Status <= 599, a.Pos, "status must be from 100 to 599")
		v.require(len(r.Body) <= 1000 && !strings.ContainsFunc(r.Body, unicode.IsControl), a.Pos,
			"body must be one line of at most 1000 bytes")
	}
}

func (v validator) stack(s Stack) {
	if k := s.Kubernetes; k != nil {
		v.require(k.Workers == nil || *k.Workers >= 0 && *k.Workers <= maxNodesOfARole, k.Pos, "workers must be from 0 to %d", maxNodesOfARole)
		v.require(k.ControlPlanes == nil || *k.ControlPlanes >= 1 && *k.ControlPlanes <= maxNodesOfARole, k.Pos,
			"controlPlanes must be from 1 to %d", maxNodesOfARole)
	}
	for _, c := range s.Components {
		v.require(safeName.MatchString(c.Name), c.Pos, "%q cannot name a component; use letters, digits and dashes", c.Name)
		if c.GitOps.Value != "" {
			v.gitOps(c)
			continue
		}
		for _, name := range c.ApplyOnly {
			v.require(NamesKind(name) || finding.Glob(name.Value, c.Name), name.Pos,
				"applyOnly %q names no release; this component has only %s", name.Value, c.Name)
		}
		v.require(c.Only == nil && (c.Skip == nil || c.Helm != nil), c.Pos, "only goes with gitops, and skip with gitops or helm")
		v.require(c.StrictVariables == nil, c.Pos, "strictVariables goes with gitops")
		v.require(c.Sources == nil, c.Pos, "sources goes with gitops")
		if c.With != nil {
			v.require(c.Version.Value != "", c.Pos, "component %q needs a version, or helm or manifests", c.Name)
			v.settings(c.Pos, c.With.Common().Settings)
			continue
		}
		v.require(c.Helm != nil || len(c.Manifests) > 0, c.Pos, "component %q needs helm or manifests", c.Name)
		v.require(c.Helm == nil || len(c.Manifests) == 0, c.Pos,
			"component %q has both helm and manifests; to switch, set the old one to null", c.Name)
		if c.Helm != nil {
			v.namespace(c.Helm.Pos, c.Helm.Namespace)
			v.helmMajor(c.Helm.Pos, c.Helm.Major)
			isForHelm4 := c.Helm.ForceConflicts || c.Helm.ServerSide != nil && *c.Helm.ServerSide
			v.require(c.Helm.Major != 3 || !isForHelm4, c.Helm.Pos, "serverSide and forceConflicts need Helm 4")
		}
		v.settings(c.Pos, c.Settings)
	}
}

func (v validator) helmMajor(at input.Pos, major int) {
	v.require(IsHelmMajor(major), at, "major must be 3 or 4, not %d", major)
}

func (v validator) gitOps(c Component) {
	v.require(c.Render == nil || len(c.Render.Args) > 0, c.Pos, "render needs a command")
	v.require(c.Helm == nil && c.Manifests == nil, c.Pos,
		"component %q has gitops, and helm or manifests too; to switch, set the old one to null", c.Name)
	v.require(c.RBAC == nil && c.ServingCerts == nil && !c.Substitute, c.Pos,
		"gitops takes no rbac, servingCerts or substitute; use overlay, patches or vars")
	v.settings(c.Pos, c.Settings)
}

func (v validator) settings(at input.Pos, s Settings) {
	v.namespace(at, s.Namespace)
	for _, p := range s.Patches {
		v.require(count(p.Merge != nil, p.JSON != nil, p.Remove) == 1, p.Pos, "a patch has exactly one of merge, json and remove")
	}
	for _, c := range s.ServingCerts {
		v.require(strings.Count(c.Service, "/") == 1, c.Pos, "service is NAMESPACE/NAME")
	}
	for _, w := range s.Ready {
		v.require(!w.Gone, w.Pos, "ready takes no gone")
		v.wait(w)
	}
}

func (v validator) namespace(at input.Pos, name string) {
	v.require(name == "" || validation.IsDNS1123Label(name) == nil, at, "%q cannot name a namespace", name)
}

func (v validator) step(s Step) {
	actions := Actions()
	last := len(actions) - 1
	v.require(s.Action() != "", s.Pos, "a step has exactly one of %s and %s", strings.Join(actions[:last], ", "), actions[last])
	v.require(s.Settle < s.Timeout, s.Pos, "settle (%s) must be shorter than timeout (%s)", s.Settle, s.Timeout)
	v.require(s.Run == nil || len(s.Run.Args) > 0, s.Pos, "run needs a command")
	if s.Upgrade != nil {
		v.require(!reflect.DeepEqual(*s.Upgrade, Stack{Pos: s.Upgrade.Pos}) || len(v.faulted) > 0, s.Pos, "the upgrade names nothing")
		v.stack(*s.Upgrade)
	}
	for _, d := range s.Delete {
		v.targetOr(d.Pos, d.Target, d.Manifest.Value)
	}
	for _, r := range s.Restart {
		v.targetOr(r.Pos, r.Target, r.Component)
	}
	for _, w := range s.Wait {
		v.wait(w)
	}
}

func (v validator) wait(w Wait) {
	v.targetOr(w.Pos, w.Target, "")
	v.require(count(w.Condition != "", w.JSONPath != "", w.Gone) <= 1, w.Pos, "a wait has at most one of condition, jsonPath and gone")
	v.require(w.Value == "" || w.JSONPath != "", w.Pos, "value needs jsonPath")
	// Without braces a path is plain text, which is always set.
	valid := strings.HasPrefix(w.JSONPath, "{") && jsonpath.New("").Parse(w.JSONPath) == nil
	v.require(w.JSONPath == "" || valid, w.Pos, "jsonPath must look like {.status.phase}")
}

func (v validator) targetOr(at input.Pos, t Target, shorthand string) {
	if shorthand != "" {
		v.require(t == Target{}, at, "give %q or a kind, not both", shorthand)
		return
	}
	v.require(t.Kind != "" && count(t.Name != "", t.Selector != "") == 1, at, "give a kind, and either a name or a selector")
	_, err := labels.Parse(t.Selector)
	v.require(err == nil, at, "selector: %v", err)
}
