package fit

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// room is what a starting stack may request in all. A node of 2 CPUs and 7 GB holds that twice, as a rollout needs.
// It is the same on every machine, so that a verdict does not depend on one.
var room = corev1.ResourceList{
	corev1.ResourceCPU:              resource.MustParse("800m"),
	corev1.ResourceMemory:           resource.MustParse("3Gi"),
	corev1.ResourceEphemeralStorage: resource.MustParse("4Gi"),
}

// quantityAt is zero for one that is missing or invalid.
func quantityAt(content map[string]any, name string) (quantity resource.Quantity) {
	if value, isSet := content[name]; isSet {
		quantity, _ = resource.ParseQuantity(fmt.Sprint(value))
	}
	return quantity
}

// requestOf gives a container's request, which is its limit if it has none.
func requestOf(container map[string]any, name string) resource.Quantity {
	if requests := object.MapAt(container, "resources", "requests"); requests[name] != nil {
		return quantityAt(requests, name)
	}
	return quantityAt(object.MapAt(container, "resources", "limits"), name)
}

// fitRequests divides all requests by one number, on both sides, so that a request that grows a lot still shows.
func (f *Fit) fitRequests() {
	for _, name := range slices.Sorted(maps.Keys(room)) {
		var total resource.Quantity
		for _, o := range f.fitted(f.stack.Start) {
			for _, container := range containers(o.Object) {
				request := requestOf(container, string(name))
				request.Mul(int64(replicas(o.Object)))
				total.Add(request)
			}
		}
		available := room[name]
		if total.Cmp(available) <= 0 {
			continue
		}
		// Half of the room is left for the new revision to ask for more.
		divisor := math.Ceil(2 * total.AsApproximateFloat64() / available.AsApproximateFloat64())
		f.adapt(fmt.Sprintf("%s of %s in requests", &total, name),
			fmt.Sprintf("each request divided by %.0f; the limits stay", divisor))
		f.edits = append(f.edits, func(o object.Object) { divideRequests(o, string(name), divisor) })
	}
}

func divideRequests(o object.Object, name string, divisor float64) {
	divided := func(quantity resource.Quantity) string {
		if name == string(corev1.ResourceCPU) {
			return fmt.Sprintf("%.0fm", math.Ceil(quantity.AsApproximateFloat64()*1000/divisor))
		}
		return fmt.Sprintf("%.0fKi", math.Ceil(quantity.AsApproximateFloat64()/1024/divisor))
	}
	for _, container := range containers(o) {
		request, limit := requestOf(container, name), quantityAt(object.MapAt(container, "resources", "limits"), name)
		// A request above its limit stays, for the API server to refuse.
		if request.Sign() > 0 && (limit.IsZero() || request.Cmp(limit) <= 0) {
			set(container, divided(request), "resources", "requests", name)
		}
	}
	// What bounds the requests shrinks with them, so that it admits and refuses the same pods.
	divideIn := func(bounds map[string]any, field string) {
		if bound := quantityAt(bounds, field); bound.Sign() > 0 {
			bounds[field] = divided(bound)
		}
	}
	if o.Is("ResourceQuota") {
		divideIn(object.MapAt(o.Object, "spec", "hard"), name)
		divideIn(object.MapAt(o.Object, "spec", "hard"), "requests."+name)
	}
	if o.Is("LimitRange") {
		for _, limits := range object.Maps(o.Object, "spec", "limits") {
			divideIn(object.MapAt(limits, "min"), name)
			divideIn(object.MapAt(limits, "defaultRequest"), name)
			delete(object.MapAt(limits, "maxLimitRequestRatio"), name)
		}
	}
}

// device is an extended resource, such as nvidia.com/gpu.
type device string

func (d device) String() string { return "the device " + string(d) }

func devicesOf(o object.Object) (devices []device) {
	for _, container := range containers(o) {
		for _, name := range slices.Sorted(maps.Keys(object.MapAt(container, "resources", "limits"))) {
			if request := requestOf(container, name); strings.Contains(name, "/") && !request.IsZero() {
				devices = append(devices, device(name))
			}
		}
	}
	return devices
}

// deviceClaim is a pod's claim to a device that a driver allocates. It goes by the claim or template that it names.
type deviceClaim string

func (d deviceClaim) String() string { return "a device for the resource claim " + string(d) }

func deviceClaimsOf(o object.Object) (claims []deviceClaim) {
	for _, c := range readPod(o).ResourceClaims {
		for _, name := range []*string{c.ResourceClaimName, c.ResourceClaimTemplateName} {
			if name != nil {
				claims = append(claims, deviceClaim(o.GetNamespace()+"/"+*name))
			}
		}
	}
	return claims
}

func (f *Fit) fitDevices() {
	for _, d := range needed(f, devicesOf) {
		f.Devices = append(f.Devices, string(d))
		f.adapt(d.String(), "nodes that say they have it; no device is there")
	}
	claims := needed(f, deviceClaimsOf)
	for _, c := range claims {
		f.adapt(c.String(), "pods with no such claim")
	}
	f.edits = append(f.edits, func(o object.Object) {
		own := deviceClaimsOf(o)
		if own == nil || slices.ContainsFunc(own, func(c deviceClaim) bool { return !slices.Contains(claims, c) }) {
			return
		}
		delete(podSpec(o), "resourceClaims")
		for _, container := range containers(o) {
			delete(object.MapAt(container, "resources"), "claims")
		}
	})
}
