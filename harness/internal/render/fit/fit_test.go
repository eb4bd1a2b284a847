package fit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// parse gives objects of the release "app", in the namespace "default".
func parse(t *testing.T, documents ...string) (objects []Object) {
	for _, document := range documents {
		text, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err, document)
		o := object.Object{Unstructured: &unstructured.Unstructured{}}
		require.NoError(t, o.UnmarshalJSON(text), document)
		objects = append(objects, Object{object.Scopes(nil).Place(o, "default"), "app"})
	}
	return objects
}

func manifest(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, name, rest)
}

// workload takes more fields of its spec, of its pod and of its container, each ending in a comma.
func workload(name, spec, pod, container string) string {
	return manifest("apps/v1", "Deployment", name, fmt.Sprintf(
		"spec: {%s template: {metadata: {labels: {app: %s}}, spec: {%s containers: [{%s name: main}]}}}", spec, name, pod, container))
}

func withPod(fields string) string       { return workload("web", "", fields+",", "") }
func withContainer(fields string) string { return workload("web", "", "", fields+",") }

func withVolume(source string) string {
	return workload("web", "", "volumes: [{name: v, "+source+"}],", "volumeMounts: [{name: v, mountPath: /v}],")
}

func claimWith(fields string) string {
	return manifest("v1", "PersistentVolumeClaim", "data", "spec: {resources: {requests: {storage: 1Gi}}, "+fields+"}")
}

func stackOf(t *testing.T, start []string, later ...string) Stack {
	s := Stack{
		Start: parse(t, start...), Later: parse(t, later...), MayAddNodes: true,
		Releases: map[string]Release{"app": {Fitted: true, Namespace: "default"}},
	}
	s.Cluster.Kind.Nodes = []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}, {Role: v1alpha4.WorkerRole}}
	return s
}

func sent(t *testing.T, f *Fit, document string) object.Object {
	o := parse(t, document)[0].Copy()
	require.True(t, f.Edit("app", "default", o))
	return o
}

// provided is all that the cluster is given, and the object as it is sent.
func provided(t *testing.T, f *Fit, document string) string {
	text, err := object.Marshal(append(f.Objects, sent(t, f, document)))
	require.NoError(t, err)
	return fmt.Sprint(text, f.Labels, f.Devices, f.Folders, f.Cluster.Kind)
}

func TestOnlyWhatTheOldRevisionNeedsGetsAStandIn(t *testing.T) {
	// Each need has the word "real" in it. The new revision has "typo" in its place.
	for document, gets := range map[string]string{
		claimWith("storageClassName: real"):                                    "provisioner: rancher.io/local-path",
		claimWith("volumeName: real"):                                          "claimRef:",
		claimWith("dataSourceRef: {kind: real, name: a}"):                      "claimRef:",
		withPod("priorityClassName: real"):                                     "kind: PriorityClass",
		withPod("runtimeClassName: real"):                                      "handler: runc",
		withPod("serviceAccountName: real"):                                    "kind: ServiceAccount",
		withPod("nodeSelector: {pool: real}"):                                  "map[pool:real]",
		withPod("nodeName: real"):                                              "rehearse/kubernetes.io.hostname: real",
		withPod("securityContext: {sysctls: [{name: net.real}]}"):              `allowedUnsafeSysctls: ["net.real"]`,
		withVolume("nfs: {server: nas, path: /real}"):                          "emptyDir: {}",
		withVolume("csi: {driver: real}"):                                      "emptyDir: {}",
		withVolume("hostPath: {path: /mnt/real, type: Directory}"):             "[/mnt/real]",
		withVolume("persistentVolumeClaim: {claimName: real}"):                 "kind: PersistentVolumeClaim",
		withVolume("secret: {secretName: s, items: [{key: real}]}"):            "real: rehearse-stand-in-",
		withContainer("envFrom: [{configMapRef: {name: real}}]"):               "kind: ConfigMap",
		withContainer("resources: {limits: {real.test/gpu: 1}}"):               "[real.test/gpu]",
		manifest("real.test/v1", "Gateway", "g", "spec: {}"):                   "name: gateways.real.test",
		manifest("node.k8s.io/v1", "RuntimeClass", "r", "handler: real"):       "handler: runc",
		"{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: real}}": "kind: Namespace",

		manifest("storage.k8s.io/v1", "StorageClass", "c", "provisioner: real"):                       "rancher.io/local-path",
		manifest("v1", "PersistentVolume", "v", "spec: {nfs: {server: real}}"):                        "hostPath:",
		withPod("topologySpreadConstraints: [{topologyKey: real, whenUnsatisfiable: DoNotSchedule}]"): "real:stand-in-1",
	} {
		next := strings.ReplaceAll(document, "real", "typo")
		f := New(stackOf(t, []string{document}, next))
		assert.Contains(t, provided(t, f, document), gets, document)
		assert.Len(t, f.Adapted, 1, document)
		assert.NotContains(t, fmt.Sprint(f.Adapted, f.Objects, f.Labels, f.Devices, f.Folders, f.Cluster), "typo", document)
		assert.Contains(t, fmt.Sprint(sent(t, f, next).Object), "typo", document)
		assert.Contains(t, fmt.Sprint(f.Unmet["app"]), "typo", document)

		assert.Empty(t, New(stackOf(t, []string{document}, document)).Unmet, document)

		unfitted := stackOf(t, []string{document})
		unfitted.Releases["app"] = Release{}
		assert.Empty(t, New(unfitted).Adapted, document)
		assert.Equal(t, parse(t, document)[0].Object, sent(t, New(unfitted), document))
	}
}

func TestWhatKindHasIsLeftAlone(t *testing.T) {
	start := []string{
		claimWith("storageClassName: standard"),
		workload("linux", "", "nodeSelector: {kubernetes.io/os: linux}, priorityClassName: system-node-critical,",
			"resources: {requests: {cpu: 500m, memory: 1Gi}},"),
		workload("master", "", `nodeSelector: {node-role.kubernetes.io/control-plane: ""}, tolerations: [{operator: Exists}],`, ""),
		workload("optional", "", "imagePullSecrets: [{name: login}],", "envFrom: [{secretRef: {name: extra, optional: true}}],"),
		withVolume("secret: {secretName: serving}"),
		workload("issuer", "", "", "args: [--secret-name=serving],"),
	}
	f := New(stackOf(t, start))
	assert.Empty(t, f.Adapted)
	assert.Empty(t, f.Objects)
	for _, document := range start {
		assert.Equal(t, parse(t, document)[0].Object, sent(t, f, document))
	}
}

func TestANewReleaseMayNeedWhatAnotherOldOneDoes(t *testing.T) {
	s := stackOf(t, nil, claimWith("storageClassName: fast"))
	s.Elsewhere = parse(t, strings.Replace(claimWith("storageClassName: fast"), "name: data", "name: other", 1))
	f := New(s)
	assert.Empty(t, f.Unmet)
	assert.Equal(t, "StorageClass fast", f.Objects[0].String())
}

func TestAStandInForASecretGainsTheKeysThatAreRead(t *testing.T) {
	reader := withContainer("env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: word}}}]")
	s := stackOf(t, []string{reader}, strings.Replace(reader, "word", "wort", 1))
	secret := Secret("default", "login", "", nil)
	s.Start = append(s.Start, Object{secret, "app"})
	edited := secret.Copy()
	New(s).Edit("app", "default", edited)
	assert.Equal(t, map[string]string{"word": Value("login", "word")}, edited.Texts("stringData"))
}

func TestRequestsShrinkAlikeAndStayInvalid(t *testing.T) {
	asking := func(resources string) string { return withContainer("resources: " + resources) }
	f := New(stackOf(t, []string{asking("{requests: {cpu: 8}, limits: {memory: 48Gi}}")}))
	resources := func(written string) string {
		return fmt.Sprint(containers(sent(t, f, asking(written)))[0]["resources"])
	}
	assert.Equal(t, "map[limits:map[memory:48Gi] requests:map[cpu:400m memory:1572864Ki]]",
		resources("{requests: {cpu: 8}, limits: {memory: 48Gi}}"))
	assert.Equal(t, "map[requests:map[cpu:40000m]]", resources("{requests: {cpu: 800}}"))
	assert.Equal(t, "map[limits:map[cpu:4] requests:map[cpu:8]]", resources("{requests: {cpu: 8}, limits: {cpu: 4}}"))
}

func TestAChangeToAClassIsStillRefused(t *testing.T) {
	class := manifest("storage.k8s.io/v1", "StorageClass", "fast", "provisioner: disks.test, volumeBindingMode: Immediate")
	f := New(stackOf(t, []string{class}))
	assert.NotEqual(t, sent(t, f, class).Field("parameters"),
		sent(t, f, strings.Replace(class, "Immediate", "WaitForFirstConsumer", 1)).Field("parameters"))
}

func TestAClassThatTheNewRevisionDeclaresIsNotChanged(t *testing.T) {
	class := manifest("storage.k8s.io/v1", "StorageClass", "fast", "provisioner: disks.test, parameters: {copies: three}")
	f := New(stackOf(t, []string{claimWith("storageClassName: fast")}, class))
	assert.Equal(t, f.Objects[0].Object, sent(t, f, class).Object)
	assert.Equal(t, kindProvisioner, f.Objects[0].Text("provisioner"))
}

func TestNodesAreAddedBeforeWorkloadsAreEdited(t *testing.T) {
	pool := func(name string) string { return workload(name, "", "nodeSelector: {pool: "+name+"},", "") }
	f := New(stackOf(t, []string{pool("a"), pool("b"), pool("c"), pool("d"), pool("e")}))
	assert.Equal(t, "[map[pool:a] map[pool:b] map[pool:c] map[pool:d]]", fmt.Sprint(f.Labels))
	assert.Equal(t, 4, f.Cluster.Workers())
	assert.NotNil(t, podSpec(sent(t, f, pool("d")))["nodeSelector"])
	assert.Nil(t, podSpec(sent(t, f, pool("e")))["nodeSelector"])

	apart := func(spec string) string {
		return workload("web", spec, "affinity: {podAntiAffinity: {"+required+
			": [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}},", "")
	}
	for spec, workers := range map[string]int{
		"replicas: 2,": 3, "replicas: 2, strategy: {type: Recreate},": 2, "replicas: 4,": 4, "replicas: 9,": 1,
	} {
		f := New(stackOf(t, []string{apart(spec)}))
		assert.Equal(t, workers, f.Cluster.Workers(), spec)
		assert.Equal(t, workers > 1, antiAffinity(sent(t, f, apart(spec))) != nil, spec)
	}

	chosen := stackOf(t, []string{apart("replicas: 2,")})
	chosen.MayAddNodes = false
	assert.Empty(t, New(chosen).Adapted)
}

func TestAKindThatAnOperatorAddsGetsNoStandIn(t *testing.T) {
	role := manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "operator",
		"rules: [{apiGroups: [apiextensions.k8s.io], verbs: [create]}, {apiGroups: [own.test, monitoring.coreos.com], verbs: [get]}]")
	f := New(stackOf(t, []string{
		role, manifest("own.test/v1", "Widget", "w", ""), manifest("monitoring.coreos.com/v1", "PodMonitor", "m", ""),
	}))
	assert.Equal(t, []string{"PodMonitor.monitoring.coreos.com"}, f.UndefinedKinds)
}

func TestACustomObjectNeedsWhatItsPodsWill(t *testing.T) {
	crd := manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c", "spec: {group: own.test, names: {kind: Store}}")
	store := manifest("own.test/v1", "Store", "s",
		"spec: {nodeSelector: {pool: a}, resources: {requests: {cpu: 8}}, data: {storageClass: fast}, s3: {storageClass: COLD}}")
	f := New(stackOf(t, []string{crd, store}))
	assert.Equal(t, "[StorageClass fast] [map[pool:a]]", fmt.Sprint(f.Objects, f.Labels))
	assert.Equal(t, "400m", sent(t, f, store).Text("spec.resources.requests.cpu"))

	assert.Len(t, New(stackOf(t, []string{store})).Adapted, 1, "with no controller it needs only its kind")
}

func TestObstacles(t *testing.T) {
	for document, want := range map[string]string{
		manifest("storage.k8s.io/v1", "CSIDriver", "disks", ""):        "is a driver for storage",
		withContainer("args: [--cloud-provider=aws]"):                  "cloud aws",
		withVolume("hostPath: {path: /etc/cni/net.d}"):                 "pod network",
		withVolume("hostPath: {path: /dev/ttyUSB0, type: CharDevice}"): "/dev/ttyUSB0",
		withPod("nodeSelector: {kubernetes.io/os: windows}"):           "Windows",
		claimWith("volumeMode: Block"):                                 "block device",
	} {
		obstacles := stackOf(t, []string{document, workload("other", "", "", "")}).Obstacles()
		assert.Contains(t, fmt.Sprint(obstacles["app"]), want)
	}
	assert.Empty(t, stackOf(t, []string{withVolume("hostPath: {path: /dev/net/tun, type: CharDevice}")}).Obstacles())
}

func TestAReleaseThatIsNotStartedBlocksNothing(t *testing.T) {
	service := "{namespace: default, name: web}"
	s := stackOf(t, []string{withPod("nodeSelector: {pool: a}"), manifest("v1", "Service", "web", "")})
	s.Releases["app"] = Release{Fitted: true, NotStarted: true, Namespace: "default"}
	f := New(s)
	assert.Empty(t, f.Adapted)
	assert.Equal(t, 0, replicas(sent(t, f, withPod("nodeSelector: {pool: a}"))))
	assert.Equal(t, int64(0), sent(t, f, manifest("batch/v1", "Job", "j", "spec: {}")).Field("spec.completions"))
	assert.Len(t, sent(t, f, manifest("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "w",
		"webhooks: [{clientConfig: {service: "+service+"}}, {clientConfig: {url: elsewhere}}]")).Field("webhooks"), 1)
	assert.Equal(t, "None", sent(t, f, manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c",
		"spec: {conversion: {webhook: {clientConfig: {service: "+service+"}}}}")).Text("spec.conversion.strategy"))
	api := parse(t, manifest("apiregistration.k8s.io/v1", "APIService", "a", "spec: {service: "+service+"}"))[0]
	assert.False(t, f.Edit("app", "default", api.Object))
}
