package fakecluster

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// withClaims gives one of a StatefulSet's pods its volumes. The fake makes no object for a claim.
func withClaims(template corev1.PodTemplateSpec, s *appsv1.StatefulSet, pod string) corev1.PodTemplateSpec {
	for _, claim := range s.Spec.VolumeClaimTemplates {
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + pod}
		template.Spec.Volumes = append(slices.Clip(template.Spec.Volumes),
			corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
	}
	return template
}

// volumeNode gives the node that has a pod's volumes. Like kind's provisioner, it makes them on the first one chosen.
func (c *Cluster) volumeNode(pod *corev1.Pod, chosen string) string {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim := &corev1.ObjectReference{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName}
		name := claim.Namespace + "-" + claim.Name
		if known, ok := c.objects[schema.GroupKind{Kind: "PersistentVolume"}]["/"+name].(*corev1.PersistentVolume); ok {
			return known.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchFields[0].Values[0]
		}
		if chosen == "" {
			continue
		}
		onNode := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{chosen}}
		c.put(&corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": "rancher.io/local-path"},
			},
			Spec: corev1.PersistentVolumeSpec{ClaimRef: claim, NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{onNode}}},
			}}},
		})
	}
	return chosen
}

func (c *Cluster) bind(r Request) (any, error) {
	var binding corev1.Binding
	found, err := c.find(r)
	err = cmp.Or(err, decodeInto(r.Body, &binding))
	if err != nil {
		return nil, err
	}
	pod := found.(*corev1.Pod).DeepCopy()
	pod.Spec.NodeName, pod.Status.Conditions = binding.Target.Name, nil
	c.put(pod)
	return success, nil
}
