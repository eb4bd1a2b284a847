package rbac

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

// Manifest writes roles and bindings as YAML documents.
func Manifest(objects []Object) []byte {
	var documents []string
	for _, o := range objects {
		text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %q\n", rbacv1.SchemeGroupVersion, o.Kind, o.Name.Name)
		if o.Namespace != "" {
			text += fmt.Sprintf("  namespace: %q\n", o.Namespace)
		}
		if o.IsRole() {
			text += "rules:\n"
			for _, rule := range o.Rules {
				text += "  - " + FormatRule(rule) + "\n"
			}
		} else {
			ref, _ := yaml.Marshal(map[string]rbacv1.RoleRef{"roleRef": o.RoleRef}) // these hold only strings
			subjects, _ := yaml.Marshal(map[string][]rbacv1.Subject{"subjects": o.Subjects})
			text += string(ref) + string(subjects)
		}
		documents = append(documents, text)
	}
	return []byte(strings.Join(documents, "---\n"))
}

// Marker writes a rule as controller-gen takes it.
func Marker(rule rbacv1.PolicyRule) string {
	var fields []string
	for _, field := range []struct {
		name   string
		values []string
	}{
		{"groups", rule.APIGroups}, {"resources", rule.Resources}, {"resourceNames", rule.ResourceNames},
		{"urls", rule.NonResourceURLs}, {"verbs", rule.Verbs},
	} {
		if field.values != nil {
			fields = append(fields, field.name+"="+cmp.Or(strings.Join(field.values, ";"), `""`))
		}
	}
	return "// +kubebuilder:rbac:" + strings.Join(fields, ",")
}

var (
	heldRule  = regexp.MustCompile(`\{(?:APIGroups|NonResourceURLs):[^{}]*\}`)
	heldField = regexp.MustCompile(`(\w+):\[([^\]]*)\]`)
)

// NotHeld reads, from the refusal of an escalation, the permissions that the caller lacks.
func NotHeld(message string) (calls []Call) {
	for _, text := range heldRule.FindAllString(message, -1) {
		fields := map[string][]string{}
		for _, m := range heldField.FindAllStringSubmatch(text, -1) {
			for _, value := range strings.Fields(m[2]) {
				fields[m[1]] = append(fields[m[1]], strings.Trim(value, `"`))
			}
		}
		calls = append(calls, callsOf(rbacv1.PolicyRule{
			APIGroups: fields["APIGroups"], Resources: fields["Resources"], ResourceNames: fields["ResourceNames"],
			NonResourceURLs: fields["NonResourceURLs"], Verbs: fields["Verbs"],
		})...)
	}
	return calls
}
