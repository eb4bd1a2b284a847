package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// immutable holds, by kind, the fields that the API server lets no update change.
var immutable = map[string][]string{
	"Deployment.apps":  {"spec.selector"},
	"DaemonSet.apps":   {"spec.selector"},
	"ReplicaSet.apps":  {"spec.selector"},
	"StatefulSet.apps": {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	"Job.batch": {
		"spec.template", "spec.completions", "spec.completionMode", "spec.podFailurePolicy", "spec.backoffLimitPerIndex",
		"spec.successPolicy",
	},
	"Pod":           {"spec"},
	"Secret":        {"type"},
	"ResourceQuota": {"spec.scopes"},
	"PersistentVolumeClaim": {
		"spec.accessModes", "spec.volumeMode", "spec.selector", "spec.dataSource", "spec.storageClassName", "spec.volumeName",
	},
	"PersistentVolume": {"spec.volumeMode", "spec.csi.driver", "spec.csi.volumeHandle", "spec.hostPath", "spec.local", "spec.nfs"},

	"RoleBinding.rbac.authorization.k8s.io":        {"roleRef.kind", "roleRef.name"},
	"ClusterRoleBinding.rbac.authorization.k8s.io": {"roleRef.name"},
	"StorageClass.storage.k8s.io":                  {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"CSIDriver.storage.k8s.io":                     {"spec.attachRequired", "spec.volumeLifecycleModes"},
	"PriorityClass.scheduling.k8s.io":              {"value", "preemptionPolicy"},
	"IngressClass.networking.k8s.io":               {"spec.controller"},
	"RuntimeClass.node.k8s.io":                     {"handler"},
	"EndpointSlice.discovery.k8s.io":               {"addressType"},
	object.CRDKind:                                 {"spec.scope", "spec.names.kind"},
}

// defaults are by a field's name. Writing one out, or leaving it out, changes nothing.
var defaults = map[string]any{
	"attachRequired": true, "completionMode": "NonIndexed", "completions": int64(1),
	"defaultMode": int64(0o644), "dnsPolicy": "ClusterFirst",
	"imagePullPolicy": "IfNotPresent", "podManagementPolicy": "OrderedReady", "preemptionPolicy": "PreemptLowerPriority",
	"protocol": "TCP", "reclaimPolicy": "Delete", "restartPolicy": "Always", "schedulerName": "default-scheduler",
	"terminationGracePeriodSeconds": int64(30), "terminationMessagePath": "/dev/termination-log",
	"terminationMessagePolicy": "File", "type": "Opaque", "volumeBindingMode": "Immediate",
	"volumeLifecycleModes": []any{"Persistent"}, "volumeMode": "Filesystem",
}

// unquoted are the fields whose values may hold a credential, so only their paths are shown.
var unquoted = []string{"spec", "spec.template", "parameters"}

// immutableFields finds the updates that the API server refuses.
func immutableFields(c *change) {
	for _, w := range c.writes {
		if w.Verb != plan.Update {
			continue
		}
		changes, doubt := c.immutableChanges(w)
		if len(changes) == 0 {
			continue
		}
		if release := c.after.Releases[w.New.Component]; release != nil && release.Handling(w.New.Object).Force {
			c.recreated(w.Old, changes, doubt)
			continue
		}
		r := Risk{
			Kind: finding.UpgradeFailed, Cause: finding.Immutable, on: w.New, Details: changes,
			What:   "changes an immutable field, so the API server refuses the update",
			Advice: "keep the old value, or delete the object before the upgrade",
		}
		switch {
		case isClaim(w.New):
			r.Advice = "keep the old value, or move the data to a new volume"
		case w.New.Is(object.CRDKind):
			r.Advice = "keep the old value; deleting a CRD deletes its objects"
		}
		if c.hookMay(w.New.Component, w.New, "delete") {
			doubt = "a hook deletes it first"
		}
		if doubt != "" {
			r.Status, r.What = finding.Warning, r.What+", unless "+doubt
		}
		c.report(r)
	}
}

// immutableChanges also says why the update may succeed all the same.
func (c *change) immutableChanges(w plan.ObjectChange) (changes []string, doubt string) {
	if d := c.definition(c.after.Definitions[w.New.Key.GroupKind()]); d != nil {
		return d.schemas().ImmutableChanges(w.Old.Unstructured, w.New.Unstructured), ""
	}
	if w.New.Is("Service") {
		return serviceChanges(w), ""
	}
	old, now := normalised(w.Old), normalised(w.New)
	for _, path := range immutable[w.New.Key.GroupKind().String()] {
		changes = append(changes, differences(path, object.FieldAt(old, path), object.FieldAt(now, path), !slices.Contains(unquoted, path))...)
	}
	switch {
	case w.New.Is("Secret", "ConfigMap") && w.Old.Field("immutable") == true:
		if changes == nil && w.New.Is("Secret") && w.New.Origin == plan.FromTemplates {
			doubt = "the chart looks up the old values"
		}
		changes = append(changes, frozenDataChanges(w)...)
	case w.New.Is("Job.batch") && w.Old.Field("spec.ttlSecondsAfterFinished") != nil:
		doubt = "its time to live has removed the old one"
	case w.New.Is("PersistentVolumeClaim"):
		return claimChanges(w, changes)
	}
	return changes, doubt
}

// normalised gives an object's content without the differences that the API server does not see.
func normalised(o *plan.Object) map[string]any {
	if o.Is(object.CRDKind) || immutable[o.Key.GroupKind().String()] == nil {
		return o.Content()
	}
	content := runtime.DeepCopyJSON(o.Content())
	// The Go type gives 1024Mi and 1Gi one form.
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed) == nil {
		content, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // it has just been read
	}
	for _, claim := range object.Maps(content, "spec", "volumeClaimTemplates") {
		maps.DeleteFunc(claim, func(name string, _ any) bool { return name != "metadata" && name != "spec" })
	}
	if spec, isSet := content["spec"].(map[string]any); isSet && o.Is("Pod") {
		for _, container := range slices.Concat(object.Maps(spec, "containers"), object.Maps(spec, "initContainers")) {
			delete(container, "image")
		}
		for _, mutable := range []string{"activeDeadlineSeconds", "tolerations", "schedulingGates"} {
			delete(spec, mutable)
		}
	}
	if spec, isSet := content["spec"].(map[string]any); isSet && spec["completionMode"] == "Indexed" {
		delete(spec, "completions") // such a Job may be scaled
	}
	dropDefaults(content)
	return content
}

func dropDefaults(content any) {
	switch content := content.(type) {
	case []any:
		for _, item := range content {
			dropDefaults(item)
		}
	case map[string]any:
		maps.DeleteFunc(content, func(name string, value any) bool {
			dropDefaults(value)
			fields, isMap := value.(map[string]any)
			items, isList := value.([]any)
			return value == nil || isMap && len(fields) == 0 || isList && len(items) == 0 || reflect.DeepEqual(value, defaults[name])
		})
	}
}

// differences names the innermost fields that differ.
func differences(path string, old, now any, quote bool) (found []string) {
	oldFields, wasMap := old.(map[string]any)
	newFields, isMap := now.(map[string]any)
	oldItems, wasList := old.([]any)
	newItems, isList := now.([]any)
	switch {
	case reflect.DeepEqual(old, now):
	case wasMap && isMap:
		for _, name := range keysOf(oldFields, newFields) {
			found = append(found, differences(path+"."+name, oldFields[name], newFields[name], quote)...)
		}
	case wasList && isList && len(oldItems) == len(newItems):
		for i := range oldItems {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), oldItems[i], newItems[i], quote)...)
		}
	case quote:
		found = []string{path + ": " + quoted(old) + " → " + quoted(now)}
	default:
		found = []string{path}
	}
	return found
}

// keysOf gives the keys that either map has, sorted.
func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func quoted(value any) string {
	if value == nil {
		return "not set"
	}
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

// serviceChanges allows for the address that the API server gives a Service, and keeps when an update leaves it out.
func serviceChanges(w plan.ObjectChange) (changes []string) {
	compare := func(path string) {
		changes = append(changes, differences(path, w.Old.Field(path), w.New.Field(path), true)...)
	}
	oldType, newType := w.Old.Text("spec.type"), w.New.Text("spec.type")
	oldIP, newIP := w.Old.Text("spec.clusterIP"), w.New.Text("spec.clusterIP")
	// Writing down the address that it was given is no change, and only a cluster knows that one.
	moves := newIP != "" && (oldIP != "" || newIP == "None")
	needsAddress := oldIP == "None" && (newType == "NodePort" || newType == "LoadBalancer")
	if oldType != "ExternalName" && newType != "ExternalName" && (moves || needsAddress) {
		compare("spec.clusterIP")
	}
	if oldType == "LoadBalancer" && newType == "LoadBalancer" {
		compare("spec.loadBalancerClass")
	}
	return changes
}

// frozenDataChanges names the keys that change in a Secret or ConfigMap that is marked immutable, and no value.
func frozenDataChanges(w plan.ObjectChange) (changes []string) {
	if w.New.Field("immutable") != true {
		changes = append(changes, "immutable")
	}
	old, now := object.SecretData(w.Old.Object), object.SecretData(w.New.Object)
	for _, key := range keysOf(old, now) {
		if !slices.Equal(old[key], now[key]) {
			changes = append(changes, "data."+key)
		}
	}
	if w.New.Is("ConfigMap") {
		for _, path := range []string{"data", "binaryData"} {
			changes = append(changes, differences(path, w.Old.Field(path), w.New.Field(path), false)...)
		}
	}
	return changes
}

// claimChanges adds a claim's size to its other changes.
func claimChanges(w plan.ObjectChange, changes []string) (_ []string, doubt string) {
	const size = "spec.resources.requests.storage"
	filledIn := 0
	for _, path := range []string{"spec.storageClassName", "spec.volumeName"} {
		if w.Old.Field(path) == nil && w.New.Field(path) != nil {
			filledIn++
		}
	}
	had, oldErr := resource.ParseQuantity(fmt.Sprint(w.Old.Field(size)))
	has, newErr := resource.ParseQuantity(fmt.Sprint(w.New.Field(size)))
	resized := oldErr == nil && newErr == nil && !has.Equal(had)
	switch {
	case len(changes) > filledIn, resized && has.Cmp(had) < 0:
	case resized:
		doubt = "its storage class allows expansion"
	default:
		doubt = "the cluster had filled in that very value"
	}
	if resized {
		changes = append(changes, differences(size, had.String(), has.String(), true)...)
	}
	return changes, doubt
}
