package reference

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

func readKustomization(r *reading) {
	r.dependsOn()
	r.healthChecks()
	r.fluxSource(object.MapAt(r.content, "spec", "sourceRef"))
	r.fluxInputs("substituteFrom", object.Maps(r.content, "spec", "postBuild", "substituteFrom"))
	r.name(Reference{Field: "targetNamespace", To: namespaceKey(textAt(r.content, "spec", "targetNamespace"))})
}

func readHelmRelease(r *reading) {
	r.dependsOn()
	r.fluxSource(object.MapAt(r.content, "spec", "chartRef"))
	r.fluxSource(object.MapAt(r.content, "spec", "chart", "spec", "sourceRef"))
	r.fluxInputs("valuesFrom", object.Maps(r.content, "spec", "valuesFrom"))
	creates := isTrueAt(r.content, "spec", "install", "createNamespace")
	r.installsInto("targetNamespace", textAt(r.content, "spec", "targetNamespace"), creates)
}

func readApplication(r *reading) {
	creates := slices.Contains(textsAt(r.content, "spec", "syncPolicy", "syncOptions"), "CreateNamespace=true")
	r.installsInto("destination", textAt(r.content, "spec", "destination", "namespace"), creates)
	if project := textAt(r.content, "spec", "project"); project != "default" {
		r.name(Reference{Field: "project", To: r.local("AppProject.argoproj.io", project), Need: Presumed})
	}
}

func (r *reading) installsInto(field, namespace string, creates bool) {
	if creates {
		r.makes(namespaceKey(namespace))
	} else {
		r.name(Reference{Field: field, To: namespaceKey(namespace)})
	}
}

func (r *reading) dependsOn() {
	for _, dependency := range object.Maps(r.content, "spec", "dependsOn") {
		r.name(Reference{Field: "dependsOn", To: r.target(kindOf(r.Key), dependency)})
	}
}

// healthChecks keep a Kustomization from turning Ready, and so hold back all that depends on it.
// A chart that was not rendered may have the target, so only its removal counts.
func (r *reading) healthChecks() {
	if isTrueAt(r.content, "spec", "wait") { // Flux then ignores them
		return
	}
	for _, check := range object.Maps(r.content, "spec", "healthChecks") {
		kind := schema.FromAPIVersionAndKind(cmp.Or(textAt(check, "apiVersion"), "apps/v1"), textAt(check, "kind")).GroupKind()
		r.name(Reference{Field: "healthChecks", To: r.target(kind.String(), check), Need: Presumed})
	}
}

func (r *reading) fluxSource(source map[string]any) {
	r.name(Reference{Field: "sourceRef", To: r.target(textAt(source, "kind")+".source.toolkit.fluxcd.io", source)})
}

func (r *reading) fluxInputs(field string, inputs []map[string]any) {
	for _, input := range inputs {
		reference := Reference{
			Field: field, To: r.local(textAt(input, "kind"), textAt(input, "name")),
			Need: needOf(new(isTrueAt(input, "optional"))),
		}
		if field == "valuesFrom" {
			reference.Key = cmp.Or(textAt(input, "valuesKey"), "values.yaml")
		}
		r.name(reference)
	}
}
