package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestAPodIsStrandedOnlyIfKindsStorageIsAllThatHoldsIt(t *testing.T) {
	type cluster struct {
		waiting, sibling *corev1.Pod
		open             *corev1.Node
		volumes          []corev1.PersistentVolume
	}
	claim := func(name string) corev1.Volume {
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}
		return corev1.Volume{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}}
	}
	second := func(affinity *corev1.VolumeNodeAffinity) func(*cluster) {
		return func(c *cluster) {
			c.waiting.Spec.Volumes = append(c.waiting.Spec.Volumes, claim("second"))
			c.volumes = append(c.volumes, corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{
				ClaimRef: &corev1.ObjectReference{Name: "second"}, NodeAffinity: affinity,
			}})
		}
	}
	avoids := func(app string) func(*cluster) {
		return func(c *cluster) {
			c.waiting.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					TopologyKey: "host", LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
				}},
			}}
		}
	}
	taint := func(effect corev1.TaintEffect) func(*cluster) {
		return func(c *cluster) { c.open.Spec.Taints = []corev1.Taint{{Key: "special", Effect: effect}} }
	}
	for name, test := range map[string]struct {
		stranded bool
		change   func(*cluster)
	}{
		"nothing else":             {true, func(*cluster) {}},
		"a network volume too":     {true, second(nil)},
		"a local volume too":       {false, second(&corev1.VolumeNodeAffinity{})},
		"another provisioner":      {false, func(c *cluster) { c.volumes[0].Annotations[provisionedBy] = "local.csi.test" }},
		"an unbound claim":         {false, func(c *cluster) { c.waiting.Spec.Volumes = append(c.waiting.Spec.Volumes, claim("new")) }},
		"the volume is in use":     {false, func(c *cluster) { c.sibling.Spec.Volumes = c.waiting.Spec.Volumes }},
		"it has a node already":    {false, func(c *cluster) { c.waiting.Spec.NodeName = "drained" }},
		"no other open node":       {false, func(c *cluster) { c.open.Spec.Unschedulable = true }},
		"a taint":                  {false, taint(corev1.TaintEffectNoSchedule)},
		"a soft taint":             {true, taint(corev1.TaintEffectPreferNoSchedule)},
		"a node selector":          {false, func(c *cluster) { c.waiting.Spec.NodeSelector = map[string]string{"host": "drained"} }},
		"it avoids its sibling":    {false, avoids("db")},
		"it avoids some other app": {true, avoids("web")},
	} {
		t.Run(name, func(t *testing.T) {
			pods, nodes := make([]corev1.Pod, 2), make([]corev1.Node, 2)
			for i, name := range []string{"drained", "open"} {
				nodes[i].Name, nodes[i].Labels = name, map[string]string{"host": name}
			}
			nodes[0].Spec.Unschedulable = true
			c := &cluster{&pods[0], &pods[1], &nodes[1], []corev1.PersistentVolume{{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{provisionedBy: kindProvisioner}},
				Spec: corev1.PersistentVolumeSpec{
					ClaimRef: &corev1.ObjectReference{Name: "data"}, NodeAffinity: &corev1.VolumeNodeAffinity{},
				},
			}}}
			c.waiting.Spec.Volumes = []corev1.Volume{claim("data")}
			c.sibling.Spec.NodeName, c.sibling.Labels = "open", map[string]string{"app": "db"}
			test.change(c)
			stranded := NewVolumes(c.volumes).Stranded([]types.NamespacedName{{Name: "data"}}, pods, nodes)
			assert.Equal(t, test.stranded, len(stranded) == 1)
		})
	}
}
