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
	crdKind:                                        {"spec.scope", "spec.names.kind"},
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
		if w.old == nil || reflect.DeepEqual(w.old.Object.Object, w.now.Object.Object) {
			continue
		}
		changes, doubt := c.immutableChanges(w)
		if len(changes) == 0 {
			continue
		}
		if release := c.after.releases[w.now.component]; release != nil && release.Recreates(w.now.Object) {
			c.recreated(w.old, changes, doubt)
			continue
		}
		r := Risk{
			Kind: finding.UpgradeFailed, Cause: finding.Immutable, on: w.now, Details: changes,
			what:   "changes an immutable field, so the API server refuses the update",
			Advice: "keep the old value, or delete the object before the upgrade",
		}
		switch {
		case isClaim(w.now):
			r.Advice = "keep the old value, or move the data to a new volume"
		case w.now.definition != nil:
			r.Advice = "keep the old value; deleting a CRD deletes its objects"
		}
		if c.hookMay(w.now.component, w.now, "delete") {
			doubt = "a hook deletes it first"
		}
		if doubt != "" {
			r.Status, r.what = finding.Warning, r.what+", unless "+doubt
		}
		c.report(r)
	}
}

// immutableChanges also says why the update may succeed all the same.
func (c *change) immutableChanges(w write) (changes []string, doubt string) {
	if d := c.after.definitions[w.now.groupKind()]; d != nil {
		return d.schemas().ImmutableChanges(w.old.Unstructured, w.now.Unstructured), ""
	}
	if w.now.is("Service") {
		return serviceChanges(w), ""
	}
	old, now := normalised(w.old), normalised(w.now)
	for _, path := range immutable[w.now.groupKind().String()] {
		changes = append(changes, differences(path, fieldAt(old, path), fieldAt(now, path), !slices.Contains(unquoted, path))...)
	}
	switch {
	case w.now.is("Secret", "ConfigMap") && w.old.field("immutable") == true:
		if changes == nil && w.now.is("Secret") && w.now.origin == fromTemplates {
			doubt = "the chart looks up the old values"
		}
		changes = append(changes, frozenDataChanges(w)...)
	case w.now.is("Job.batch") && w.old.field("spec.ttlSecondsAfterFinished") != nil:
		doubt = "its time to live has removed the old one"
	case w.now.is("PersistentVolumeClaim"):
		return claimChanges(w, changes)
	}
	return changes, doubt
}

// normalised gives an object's content without the differences that the API server does not see.
func normalised(o *placed) map[string]any {
	if o.definition != nil || immutable[o.groupKind().String()] == nil {
		return o.Object.Object
	}
	content := runtime.DeepCopyJSON(o.Object.Object)
	// The Go type gives 1024Mi and 1Gi one form.
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(content, typed) == nil {
		content, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // it has just been read
	}
	for _, claim := range object.Maps(content, "spec", "volumeClaimTemplates") {
		maps.DeleteFunc(claim, func(name string, _ any) bool { return name != "metadata" && name != "spec" })
	}
	if spec, isSet := content["spec"].(map[string]any); isSet && o.is("Pod") {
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
func serviceChanges(w write) (changes []string) {
	compare := func(path string) {
		changes = append(changes, differences(path, w.old.field(path), w.now.field(path), true)...)
	}
	oldType, newType := w.old.text("spec.type"), w.now.text("spec.type")
	oldIP, newIP := w.old.text("spec.clusterIP"), w.now.text("spec.clusterIP")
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
func frozenDataChanges(w write) (changes []string) {
	if w.now.field("immutable") != true {
		changes = append(changes, "immutable")
	}
	old, now := object.SecretData(w.old.Object), object.SecretData(w.now.Object)
	for _, key := range keysOf(old, now) {
		if !slices.Equal(old[key], now[key]) {
			changes = append(changes, "data."+key)
		}
	}
	if w.now.is("ConfigMap") {
		for _, path := range []string{"data", "binaryData"} {
			changes = append(changes, differences(path, w.old.field(path), w.now.field(path), false)...)
		}
	}
	return changes
}

// claimChanges adds a claim's size to its other changes.
func claimChanges(w write, changes []string) (_ []string, doubt string) {
	const size = "spec.resources.requests.storage"
	filledIn := 0
	for _, path := range []string{"spec.storageClassName", "spec.volumeName"} {
		if w.old.field(path) == nil && w.now.field(path) != nil {
			filledIn++
		}
	}
	had, oldErr := resource.ParseQuantity(fmt.Sprint(w.old.field(size)))
	has, newErr := resource.ParseQuantity(fmt.Sprint(w.now.field(size)))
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
