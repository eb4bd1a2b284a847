package reference

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

func readWorkload(r *reading) {
	r.podTemplate(decode[corev1.PodTemplateSpec](r.content, "spec", "template"))
	r.Pods.Stopped = textAt(r.content, "spec", "replicas") == "0" && !r.isHeldBack()
}

// isHeldBack is true of a workload that has pods in the real cluster, and that a rehearsal applies with none.
func (r *reading) isHeldBack() bool {
	return textAt(r.content, "metadata", "annotations", object.NotStartedMark) != ""
}

func readCronJob(r *reading) {
	r.podTemplate(decode[corev1.PodTemplateSpec](r.content, "spec", "jobTemplate", "spec", "template"))
	r.Pods.Stopped = isTrueAt(r.content, "spec", "suspend") && !r.isHeldBack()
}

// readPod keeps only what others select. Nothing starts a pod a second time, so its own names no longer matter.
func readPod(r *reading) {
	r.podTemplate(decode[corev1.PodTemplateSpec](r.content))
	r.Names = nil
}

func readStatefulSet(r *reading) {
	readWorkload(r)
	// Members find each other by the names that this Service gives them. One replica has nobody to find.
	need := Presumed
	if cmp.Or(textAt(r.content, "spec", "replicas"), "1") == "1" {
		need = Optional
	}
	r.name(Reference{Field: "serviceName", To: r.local("Service", textAt(r.content, "spec", "serviceName")), Need: need})
	for _, claim := range object.Maps(r.content, "spec", "volumeClaimTemplates") {
		r.storageClass(claim)
		r.makes(r.local("PersistentVolumeClaim", textAt(claim, "metadata", "name")+"-"+r.Name+"-0"))
	}
}

func readClaim(r *reading) { r.storageClass(r.content) }

func (r *reading) storageClass(claim map[string]any) {
	// A claim for a volume that somebody made by hand may name a class that is only a label.
	if textAt(claim, "spec", "volumeName") == "" {
		class := keyOf("StorageClass.storage.k8s.io", "", textAt(claim, "spec", "storageClassName"))
		r.name(Reference{Field: "storageClassName", To: class, Need: Wanted})
	}
}

func readKeys(r *reading) {
	for _, field := range []string{"data", "stringData", "binaryData"} {
		r.Keys = slices.AppendSeq(r.Keys, maps.Keys(object.MapAt(r.content, field)))
	}
	slices.Sort(r.Keys)
}

func readConfigMap(r *reading) {
	readKeys(r)
	settings := map[string]string{}
	for _, key := range r.Keys {
		settings[key] = textAt(r.content, "data", key)
	}
	r.addressesInSettings("key ", settings)
}

func (r *reading) podTemplate(template corev1.PodTemplateSpec) {
	spec := template.Spec
	r.Pods = &Pods{Labels: template.Labels, HostNetwork: spec.HostNetwork}
	account := cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	r.name(Reference{Field: "serviceAccountName", To: r.local("ServiceAccount", account)})
	r.name(Reference{Field: "priorityClassName", To: keyOf("PriorityClass.scheduling.k8s.io", "", spec.PriorityClassName)})
	if spec.RuntimeClassName != nil {
		r.name(Reference{Field: "runtimeClassName", To: keyOf("RuntimeClass.node.k8s.io", "", *spec.RuntimeClassName)})
	}
	for _, secret := range spec.ImagePullSecrets {
		r.name(Reference{Field: "imagePullSecrets", To: r.local("Secret", secret.Name), Need: Wanted})
	}
	for _, resource := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		lacks := func(c corev1.Container) bool {
			_, requested := c.Resources.Requests[resource]
			_, limited := c.Resources.Limits[resource]
			return !requested && !limited
		}
		if !slices.ContainsFunc(spec.Containers, lacks) {
			r.Keys = append(r.Keys, string(resource))
		}
	}
	mounts := map[string][]corev1.VolumeMount{}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		r.container(container)
		for _, mount := range container.VolumeMounts {
			mounts[mount.Name] = append(mounts[mount.Name], mount)
		}
	}
	for _, volume := range spec.Volumes {
		r.volume(volume, mounts[volume.Name])
	}
}

func (r *reading) container(c corev1.Container) {
	for _, port := range c.Ports {
		protocol := string(cmp.Or(port.Protocol, corev1.ProtocolTCP))
		r.Pods.Ports = append(r.Pods.Ports, Port{Name: port.Name, Number: port.ContainerPort, Protocol: protocol})
	}
	settings := map[string]string{}
	for _, env := range c.Env {
		settings[env.Name] = env.Value
		from := cmp.Or(env.ValueFrom, &corev1.EnvVarSource{})
		if s := from.SecretKeyRef; s != nil {
			r.name(Reference{Field: "env " + env.Name, To: r.local("Secret", s.Name), Key: s.Key, Need: needOf(s.Optional)})
		}
		if s := from.ConfigMapKeyRef; s != nil {
			r.name(Reference{Field: "env " + env.Name, To: r.local("ConfigMap", s.Name), Key: s.Key, Need: needOf(s.Optional)})
		}
	}
	for _, from := range c.EnvFrom {
		if s := from.SecretRef; s != nil {
			r.name(Reference{Field: "envFrom", To: r.local("Secret", s.Name), Need: needOf(s.Optional)})
		}
		if s := from.ConfigMapRef; s != nil {
			r.name(Reference{Field: "envFrom", To: r.local("ConfigMap", s.Name), Need: needOf(s.Optional)})
		}
	}
	r.addressesInSettings("env ", settings)
	for _, argument := range slices.Concat(c.Command, c.Args) {
		r.addressesIn("args", argument)
	}
}

func needOf(optional *bool) Need {
	if optional != nil && *optional {
		return Optional
	}
	return Required
}

func (r *reading) volume(v corev1.Volume, mounts []corev1.VolumeMount) {
	field := "volume " + v.Name
	files := func(kind, name string, items []corev1.KeyToPath, optional *bool) {
		reference := Reference{Field: field, To: r.local(kind, name), Need: needOf(optional)}
		if len(items) == 0 {
			r.name(reference)
		}
		for _, item := range items {
			reference.Key = item.Key
			r.name(reference)
		}
		// For a subPath that is no key, the kubelet mounts an empty folder and says nothing.
		for _, mount := range mounts {
			if mount.SubPath != "" && len(items) == 0 && v.Projected == nil {
				reference.Key, reference.Need = mount.SubPath, cmp.Or(reference.Need, Presumed)
				r.name(reference)
			}
		}
	}
	switch {
	case v.PersistentVolumeClaim != nil:
		r.name(Reference{Field: field, To: r.local("PersistentVolumeClaim", v.PersistentVolumeClaim.ClaimName)})
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		class := cmp.Or(v.Ephemeral.VolumeClaimTemplate.Spec.StorageClassName, new(""))
		r.name(Reference{Field: field, To: keyOf("StorageClass.storage.k8s.io", "", *class), Need: Wanted})
	case mounts == nil: // The kubelet skips a volume that no container mounts.
	case v.Secret != nil:
		files("Secret", v.Secret.SecretName, v.Secret.Items, v.Secret.Optional)
	case v.ConfigMap != nil:
		files("ConfigMap", v.ConfigMap.Name, v.ConfigMap.Items, v.ConfigMap.Optional)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if s := source.Secret; s != nil {
				files("Secret", s.Name, s.Items, s.Optional)
			}
			if s := source.ConfigMap; s != nil {
				files("ConfigMap", s.Name, s.Items, s.Optional)
			}
		}
	}
}

const scaleTargetRef = "scaleTargetRef"

// readAutoscaler also names the requests that its targets are a share of. One container without them stops it.
func readAutoscaler(r *reading) {
	r.scaleTarget(scaleTargetRef, Required)
	for _, metric := range object.Maps(r.content, "spec", "metrics") {
		if len(r.Names) > 0 && r.Names[0].To.Group == "apps" &&
			textAt(metric, "resource", "target", "type") == "Utilization" {
			r.name(Reference{Field: scaleTargetRef, To: r.Names[0].To, Key: textAt(metric, "resource", "name"), Need: Presumed})
		}
	}
}

// scaleTarget reads the field in which an autoscaler names its workload.
func (r *reading) scaleTarget(field string, need Need) {
	target := object.MapAt(r.content, "spec", field)
	version, _ := schema.ParseGroupVersion(cmp.Or(textAt(target, "apiVersion"), "apps/v1"))
	kind := schema.GroupKind{Group: version.Group, Kind: cmp.Or(textAt(target, "kind"), "Deployment")}
	// ReplicaSets are not read, so nothing is known of one.
	if kind.Kind != "ReplicaSet" && kind.Kind != "ReplicationController" {
		r.name(Reference{Field: field, To: r.local(kind.String(), textAt(target, "name")), Need: need})
	}
}

func readBudget(r *reading) {
	r.selectsPods("selector", selectorAt(r.content, "spec", "selector"), "")
}

// selectsPods is Optional, because operators put labels on pods that no template shows.
func (r *reading) selectsPods(field, labels, port string) {
	if labels != "" {
		selector := &Selector{Labels: labels, Namespaces: []string{r.Namespace}}
		r.name(Reference{Field: field, To: keyOf("Pod", "", ""), Selector: selector, Port: port, Need: Optional})
	}
}
