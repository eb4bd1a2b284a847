package fakecluster

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// tick is how often the controllers and the kubelets act.
const tick = 250 * time.Millisecond

func (c *Cluster) reconcile() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		if !n.dead && !n.serverDownUntil.IsZero() && !time.Now().Before(n.serverDownUntil) {
			c.startServer(n)
		}
	}
	if c.pickServer(false) == nil {
		return
	}
	each(c, all[corev1.Node](c), c.syncNode)
	each(c, all[appsv1.Deployment](c), c.syncDeployment)
	each(c, all[appsv1.DaemonSet](c), c.syncDaemonSet)
	each(c, all[appsv1.StatefulSet](c), c.syncStatefulSet)
	each(c, all[batchv1.Job](c), c.syncJob)
	for _, pod := range all[corev1.Pod](c) {
		c.syncPod(pod.DeepCopy())
	}
	each(c, all[policyv1.PodDisruptionBudget](c), func(b *policyv1.PodDisruptionBudget) {
		b.Status = c.budgetStatus(b)
	})
	each(c, all[corev1.Service](c), c.syncService)
	each(c, c.stored(apiServiceKind), c.syncAPIService)
	each(c, c.stored(crdKind), func(crd object) { setCondition(crd, "Established", true, "InitialNamesAccepted") })
	c.collectGarbage()
	c.changed.Broadcast() // for the pods' logs
}

// each stores what sync makes of a copy of each object that is not being deleted.
func each[T object](c *Cluster, objects []T, sync func(T)) {
	for _, o := range objects {
		if o.GetDeletionTimestamp() == nil {
			o = o.DeepCopyObject().(T)
			sync(o)
			c.put(o)
		}
	}
}

func conditionStatus(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func setCondition(o object, name string, holds bool, reason string) {
	condition := map[string]any{"type": name, "status": string(conditionStatus(holds)), "reason": reason}
	o.(*unstructured.Unstructured).Object["status"] = map[string]any{"conditions": []any{condition}}
}

func (n *node) isReady() bool { return !n.dead && !time.Now().Before(n.readyAt) }

func (c *Cluster) syncNode(o *corev1.Node) {
	n := c.node(o.Name)
	o.Status.NodeInfo.KubeletVersion = n.kubelet
	o.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: conditionStatus(n.isReady())}}
}

func (c *Cluster) syncService(service *corev1.Service) {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: ownedBy(service, service.Name)}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: service.Name}
	selector := &metav1.LabelSelector{MatchLabels: service.Spec.Selector}
	for _, pod := range all[corev1.Pod](c) {
		if pod.Namespace == service.Namespace && len(service.Spec.Selector) > 0 && selects(selector, pod) {
			conditions := discoveryv1.EndpointConditions{Ready: new(ready(pod))}
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Conditions: conditions})
		}
	}
	c.put(slice)
}

func (c *Cluster) syncAPIService(o object) {
	content := o.(*unstructured.Unstructured).Object
	service := text(content, "spec", "service", "namespace") + "/" + text(content, "spec", "service", "name")
	kind := schema.GroupKind{Group: discoveryv1.GroupName, Kind: "EndpointSlice"}
	switch slice, exists := c.objects[kind][service].(*discoveryv1.EndpointSlice); {
	case service == "/":
		setCondition(o, "Available", true, "Local")
	case !exists:
		setCondition(o, "Available", false, "ServiceNotFound")
	case !slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return *e.Conditions.Ready }):
		setCondition(o, "Available", false, "MissingEndpoints")
	default:
		setCondition(o, "Available", true, "Passed")
	}
}

func ownedBy(owner object, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: owner.GetNamespace(),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kindOf(owner))},
	}
}

// event records each reason once for an object.
func (c *Cluster) event(about object, kind, reason, message string) {
	e := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: about.GetNamespace(), Name: string(about.GetUID()) + "." + reason},
		Type:       kind, Reason: reason, Message: message, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
		InvolvedObject: corev1.ObjectReference{
			Kind: kindOf(about).Kind, Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID(),
		},
	}
	if pod, isPod := about.(*corev1.Pod); isPod {
		e.InvolvedObject.FieldPath = "spec.containers{" + pod.Spec.Containers[0].Name + "}"
	}
	if c.objects[kindOf(e).GroupKind()][keyOf(e)] == nil {
		c.put(e)
	}
}
