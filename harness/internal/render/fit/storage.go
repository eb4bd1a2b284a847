package fit

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

const (
	kindClass       = "standard"
	kindProvisioner = "rancher.io/local-path"
	noProvisioner   = "kubernetes.io/no-provisioner"
	// volumesFolder holds the volumes that no provisioner makes.
	volumesFolder = "/var/rehearse-volumes"

	kindStorage = "kind's own storage under that name"
	emptyVolume = "an empty volume"
)

func (f *Fit) fitStorage() {
	f.fitClasses()
	f.fitVolumes()
	f.fitHostFolders()
	f.fitClaims()
}

// provisioner is one that kind lacks.
type provisioner string

func (p provisioner) String() string { return "the provisioner " + string(p) }

func provisionerOf(o object.Object) []provisioner {
	name := o.Text("provisioner")
	if !o.Is("StorageClass.storage.k8s.io") || name == kindProvisioner || name == noProvisioner {
		return nil
	}
	return []provisioner{provisioner(name)}
}

// fitClasses lets kind's provisioner serve the declared classes.
func (f *Fit) fitClasses() {
	needs := needed(f, provisionerOf)
	isNeeded := func(o object.Object) bool {
		return slices.ContainsFunc(provisionerOf(o), func(p provisioner) bool { return slices.Contains(needs, p) })
	}
	for _, o := range f.fitted(slices.Concat(f.stack.Start, f.stack.Later)) {
		if isNeeded(o.Object) {
			f.adapt(o.String(), kindStorage)
		}
	}
	f.edits = append(f.edits, func(o object.Object) {
		if !isNeeded(o) {
			return
		}
		// Parameters cannot be changed either, so the API server still refuses a change to these fields.
		written := o.Text("provisioner") + " " + cmp.Or(o.Text("volumeBindingMode"), "Immediate")
		set(o.Object, written, "parameters", standInMark)
		useKindStorage(o)
	})
}

func useKindStorage(class object.Object) {
	class.Object["provisioner"], class.Object["volumeBindingMode"] = kindProvisioner, "WaitForFirstConsumer"
	delete(class.Object, "allowedTopologies")
	delete(class.Object, "mountOptions")
}

// remoteVolume is storage outside the cluster, or on a disk that kind's nodes lack.
type remoteVolume struct{ field, name string }

func (v remoteVolume) String() string {
	return strings.TrimSpace("the " + v.field + " volume " + v.name)
}

var remoteFields = []string{
	"nfs", "csi", "iscsi", "cephfs", "rbd", "glusterfs", "fc", "flexVolume", "local", "azureFile", "azureDisk",
	"awsElasticBlockStore", "gcePersistentDisk", "cinder", "vsphereVolume", "portworxVolume",
}

// volumeSources gives a pod's volumes, or a PersistentVolume's spec, in place.
func volumeSources(o object.Object) []map[string]any {
	if o.Is("PersistentVolume") {
		return []map[string]any{object.MapAt(o.Object, "spec")}
	}
	return object.Maps(podSpec(o), "volumes")
}

func remoteVolumeOf(volume map[string]any) (_ remoteVolume, isRemote bool) {
	for _, field := range remoteFields {
		if source := object.MapAt(volume, field); source != nil {
			var parts []string
			for _, part := range []string{"driver", "server", "path"} {
				if text, isSet := source[part].(string); isSet {
					parts = append(parts, text)
				}
			}
			return remoteVolume{field, strings.Join(parts, ":")}, true
		}
	}
	return remoteVolume{}, false
}

// fitVolumes puts an empty volume in the place of each remote one, unless the stack runs its driver.
func (f *Fit) fitVolumes() {
	needs := needed(f, func(o object.Object) (volumes []remoteVolume) {
		for _, source := range volumeSources(o) {
			volume, isRemote := remoteVolumeOf(source)
			driver := f.start[object.Ref{Kind: "CSIDriver", Name: volume.name}.In("storage.k8s.io")]
			release := f.stack.Releases[driver.Release]
			if isRemote && (driver.Unstructured == nil || release.KindsOnly || release.NotStarted) {
				volumes = append(volumes, volume)
			}
		}
		return volumes
	})
	for _, volume := range needs {
		f.adapt(volume.String(), emptyVolume)
	}
	// The folder is named after the source, so the API server still refuses a change to that.
	folderOf := func(spec map[string]any, volume remoteVolume) string {
		return path.Join(volumesFolder, digest(spec[volume.field])[:16])
	}
	for _, o := range slices.Concat(f.stack.Start, f.stack.Later) {
		spec := object.MapAt(o.Object.Object, "spec")
		if volume, _ := remoteVolumeOf(spec); o.Is("PersistentVolume") && slices.Contains(needs, volume) {
			f.Folders = appendNew(f.Folders, folderOf(spec, volume))
		}
	}
	f.edits = append(f.edits, func(o object.Object) {
		for _, source := range volumeSources(o) {
			volume, _ := remoteVolumeOf(source)
			switch {
			case !slices.Contains(needs, volume):
				continue
			case o.Is("PersistentVolume"):
				source["hostPath"] = map[string]any{"path": folderOf(source, volume)}
				delete(source, "nodeAffinity")
				delete(source, "mountOptions")
			default:
				source["emptyDir"] = map[string]any{}
			}
			delete(source, volume.field)
		}
	})
}

// hostFolder is one that a pod expects on its node.
type hostFolder string

func (h hostFolder) String() string { return "the folder " + string(h) + " on the node" }

// systemFolders are on every node, or cannot be made.
var systemFolders = []string{
	"/proc", "/sys", "/dev", "/etc", "/run", "/lib", "/usr", "/tmp", "/kind",
	"/var/run", "/var/log", "/var/lib/kubelet", "/var/lib/containerd", "/opt/cni",
}

func isUnder(file string, folders ...string) bool {
	holds := func(folder string) bool { return strings.HasPrefix(path.Clean(file)+"/", folder+"/") }
	return slices.ContainsFunc(folders, holds)
}

func (f *Fit) fitHostFolders() {
	needs := needed(f, func(o object.Object) (folders []hostFolder) {
		for _, source := range volumeSources(o) {
			host := decode[corev1.HostPathVolumeSource](object.MapAt(source, "hostPath"))
			folder := path.Clean(host.Path)
			mustExist := host.Type != nil && *host.Type == corev1.HostPathDirectory
			if mustExist && path.IsAbs(folder) && folder != "/" && !isUnder(folder, systemFolders...) {
				folders = append(folders, hostFolder(folder))
			}
		}
		return folders
	})
	for _, folder := range needs {
		f.Folders = append(f.Folders, string(folder))
		f.adapt(folder.String(), "an empty folder")
	}
}

// claim is a PersistentVolumeClaim, or one that a StatefulSet will make.
type claim struct {
	object.Ref
	spec map[string]any
}

// mostClaims bounds those of one template.
const mostClaims = 20

func claimsOf(o object.Object) (claims []claim) {
	if o.Is("PersistentVolumeClaim") {
		return []claim{{o.Ref(), object.MapAt(o.Object, "spec")}}
	} else if !o.Is("StatefulSet.apps") {
		return nil
	}
	for _, template := range object.Maps(o.Object, "spec", "volumeClaimTemplates") {
		for i := range min(replicas(o), mostClaims) {
			name := fmt.Sprintf("%s-%s-%d", object.MapAt(template, "metadata")["name"], o.GetName(), i)
			ref := object.Ref{Kind: "PersistentVolumeClaim", Namespace: o.GetNamespace(), Name: name}
			claims = append(claims, claim{ref, object.MapAt(template, "spec")})
		}
	}
	return claims
}

// specialVolume is a sort of volume that kind's provisioner does not make.
type specialVolume string

func (v specialVolume) String() string { return string(v) }

// specialVolumeOf is empty if kind's provisioner or a declared volume will serve a claim.
func (f *Fit) specialVolumeOf(c claim) specialVolume {
	spec := decode[corev1.PersistentVolumeClaimSpec](c.spec)
	class := *cmp.Or(spec.StorageClassName, new(kindClass))
	declared := f.start[object.Ref{Kind: "StorageClass", Name: class}.In("storage.k8s.io")]
	isShared := func(mode corev1.PersistentVolumeAccessMode) bool {
		return mode == corev1.ReadWriteMany || mode == corev1.ReadOnlyMany
	}
	switch {
	case f.hasDeclaredVolume(spec.VolumeName, class):
		return ""
	case spec.VolumeName != "":
		return specialVolume("PersistentVolume " + spec.VolumeName)
	case spec.DataSourceRef != nil:
		return specialVolume("a volume that is filled from a " + spec.DataSourceRef.Kind)
	case spec.DataSource != nil:
		return specialVolume("a volume that is filled from a " + spec.DataSource.Kind)
	case slices.ContainsFunc(spec.AccessModes, isShared):
		return specialVolume("a shared volume of the class " + cmp.Or(class, `""`))
	case class == "" || spec.Selector != nil,
		declared.Unstructured != nil && declared.Text("provisioner") == noProvisioner:
		return specialVolume("a volume that was made by hand, of the class " + cmp.Or(class, `""`))
	}
	return ""
}

func (f *Fit) hasDeclaredVolume(name, class string) bool {
	serves := func(o Object) bool {
		return o.Is("PersistentVolume") &&
			(o.GetName() == name || name == "" && o.Text("spec.storageClassName") == class)
	}
	return slices.ContainsFunc(f.stack.Start, serves) || slices.ContainsFunc(f.stack.Later, serves)
}

// fitClaims reserves a volume for each claim that kind's provisioner would not serve. The claims stay as they are.
func (f *Fit) fitClaims() {
	needs := needed(f, func(o object.Object) (volumes []specialVolume) {
		for _, c := range claimsOf(o) {
			if volume := f.specialVolumeOf(c); volume != "" {
				volumes = append(volumes, volume)
			}
		}
		return volumes
	})
	seen := map[object.Ref]bool{}
	for _, o := range slices.Concat(f.stack.Start, f.stack.Later) {
		release := f.stack.Releases[o.Release]
		for _, c := range claimsOf(o.Object) {
			volume := f.specialVolumeOf(c)
			switch {
			case seen[c.Ref] || release.NotStarted && object.IsWorkload(o.Object):
			case release.Fitted && slices.Contains(needs, volume):
				f.reserveVolume(c)
				f.adapt(volume.String(), emptyVolume)
			// With no pod it would stay pending, and the API server lets only a bound claim grow.
			case volume == "" && f.isOnlyForUnstarted(o) && !f.hasDeclaredVolume(volumeAndClass(c)):
				f.reserveVolume(c)
			}
			seen[c.Ref] = true
		}
	}
}

func volumeAndClass(c claim) (volume, class string) {
	spec := decode[corev1.PersistentVolumeClaimSpec](c.spec)
	return spec.VolumeName, *cmp.Or(spec.StorageClassName, new(kindClass))
}

// isOnlyForUnstarted reports whether some workloads mount a claim, and none of those is started.
func (f *Fit) isOnlyForUnstarted(c Object) (isOnly bool) {
	mounts := func(volume map[string]any) bool {
		return object.MapAt(volume, "persistentVolumeClaim")["claimName"] == c.GetName()
	}
	for _, o := range f.stack.Start {
		if o.GetNamespace() != c.GetNamespace() ||
			!slices.ContainsFunc(object.Maps(podSpec(o.Object), "volumes"), mounts) {
			continue
		}
		if f.Starts(o.Release) {
			return false
		}
		isOnly = true
	}
	return isOnly
}

func (f *Fit) reserveVolume(c claim) {
	name, class := volumeAndClass(c)
	name = cmp.Or(name, Value(c.Namespace, c.Name))
	folder := path.Join(volumesFolder, digest(c.Ref)[:16])
	asked := runtime.DeepCopyJSON(c.spec)
	spec := map[string]any{
		"storageClassName": class, "accessModes": asked["accessModes"],
		"capacity": maps.Clone(object.MapAt(asked, "resources", "requests")),
		"claimRef": map[string]any{"namespace": c.Namespace, "name": c.Name},
		"hostPath": map[string]any{"path": folder},
	}
	f.Folders = append(f.Folders, folder)
	volume := standIn("v1", object.Ref{Kind: "PersistentVolume", Name: name}, map[string]any{"spec": spec})
	f.Objects = append(f.Objects, volume)
}
