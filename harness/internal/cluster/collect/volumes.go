package collect

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// Limits on the names that the evidence holds.
const (
	// sampledFiles is how many of a volume's old files are kept, and how many of its new ones.
	sampledFiles = 100
	// latestFiles is how many of the old files that were used last are kept besides.
	latestFiles = 10
	// mostOpenFiles is for each pod.
	mostOpenFiles = 50
)

// volumeReader lists the files of each claim that a pod has mounted, and which of them are open.
type volumeReader struct {
	nodes WorkNodes
	// places holds where each claim was last mounted, by its UID.
	places map[string]place
	// last is the last observation's measurement.
	last evidence.Work
}

type place struct{ node, folder string }

func (r *volumeReader) keep(work *evidence.Work) { r.last = *work }

// recordNextReads makes the nodes record which files the coming step reads.
func (r *volumeReader) recordNextReads(ctx context.Context) error {
	folders := map[string][]string{}
	for _, volume := range r.last.Volumes {
		if at, known := r.places[volume.UID]; known {
			folders[at.node] = append(folders[at.node], at.folder)
		}
	}
	nodes := slices.Collect(maps.Keys(folders))
	return inParallel(len(nodes), func(i int) error { return r.nodes.RecordNextReads(ctx, nodes[i], folders[nodes[i]]) })
}

func (r *volumeReader) read(ctx context.Context, s *stack, work *evidence.Work) error {
	running := slices.DeleteFunc(slices.Clone(s.pods), func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
	})
	work.Volumes = r.findVolumes(s, running)
	queries := map[string]kind.FileQuery{}
	for _, volume := range work.Volumes {
		if at := r.places[volume.UID]; !volume.Unlisted {
			query := queries[at.node]
			query.Folders = append(query.Folders, at.folder)
			queries[at.node] = query
		}
	}
	for _, pod := range running {
		if slices.ContainsFunc(mountsOf(&pod), func(m evidence.Mount) bool { return m.Claim != "" }) {
			query := queries[pod.Spec.NodeName]
			query.Pods = append(query.Pods, string(pod.UID))
			queries[pod.Spec.NodeName] = query
		}
	}
	found := nodeFiles{}
	if err := found.add(ctx, r.nodes, queries); err != nil {
		return err
	}
	r.fill(work, found, running)
	// Searching a container takes longer, so it waits for a reason.
	if searches := r.searches(work, running); len(searches) > 0 {
		if err := found.add(ctx, r.nodes, searches); err != nil {
			return err
		}
		r.fill(work, found, running)
	}
	return nil
}

// findVolumes gives the claims that a pod mounts, or did earlier in the run.
func (r *volumeReader) findVolumes(s *stack, running []corev1.Pod) (volumes []evidence.Volume) {
	mountedOn, folders := map[evidence.Ref]string{}, map[string]string{}
	for _, pod := range running {
		for _, mount := range mountsOf(&pod) {
			mountedOn[claimRef(pod.Namespace, mount.Claim)] = pod.Spec.NodeName
		}
	}
	for _, volume := range s.volumes {
		if volume.Spec.HostPath != nil {
			folders[volume.Name] = volume.Spec.HostPath.Path
		} else if volume.Spec.Local != nil {
			folders[volume.Name] = volume.Spec.Local.Path
		}
	}
	for _, claim := range s.claims {
		volume := evidence.Volume{Claim: claimRef(claim.Namespace, claim.Name), UID: string(claim.UID)}
		node, folder := mountedOn[volume.Claim], folders[claim.Spec.VolumeName]
		if node != "" && folder != "" {
			r.places[volume.UID] = place{node, folder}
		}
		if _, known := r.places[volume.UID]; known || node != "" {
			volume.Unlisted = !known
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func claimRef(namespace, name string) evidence.Ref {
	return evidence.Ref{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: name}
}

func mountsOf(pod *corev1.Pod) (mounts []evidence.Mount) {
	claims := map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			claims[volume.Name] = volume.PersistentVolumeClaim.ClaimName
		} else if volume.EmptyDir != nil {
			claims[volume.Name] = ""
		}
	}
	for i, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, m := range c.VolumeMounts {
			if claim, counts := claims[m.Name]; counts {
				mounts = append(mounts, evidence.Mount{
					Claim: claim, Path: evidence.UnscrubbedText(path.Clean(m.MountPath)), Image: c.Image,
					ReadOnly: m.ReadOnly, Init: i >= len(pod.Spec.Containers),
				})
			}
		}
	}
	return mounts
}

// searches names the new pods beside each claim that has lost its pod, if no file of that claim is open now.
func (r *volumeReader) searches(work *evidence.Work, running []corev1.Pod) map[string]kind.FileQuery {
	inUse, isOld := map[evidence.Ref]bool{}, map[string]bool{}
	for _, pod := range r.last.Pods {
		isOld[pod.Pod.UID] = true
	}
	for _, pod := range work.Pods {
		for _, file := range pod.Open {
			inUse[claimRef(pod.Namespace, file.Claim)] = inUse[claimRef(pod.Namespace, file.Claim)] || !file.Folder
		}
		for _, mount := range pod.Mounts {
			inUse[claimRef(pod.Namespace, mount.Claim)] = inUse[claimRef(pod.Namespace, mount.Claim)] || isOld[pod.Pod.UID]
		}
	}
	// since holds, by namespace, when the oldest pod that has gone was set up.
	since := map[string]time.Time{}
	for _, pod := range r.last.Pods {
		for _, mount := range pod.Mounts {
			earliest, known := since[pod.Namespace]
			if mount.Claim != "" && !inUse[claimRef(pod.Namespace, mount.Claim)] && (!known || pod.Started.Before(earliest)) {
				since[pod.Namespace] = pod.Started
			}
		}
	}
	queries := map[string]kind.FileQuery{}
	for _, pod := range running {
		earliest, suspected := since[pod.Namespace]
		// A DaemonSet often mounts its whole node.
		if suspected && pod.CreationTimestamp.After(earliest) && workloadOf(&pod).Kind != "DaemonSet" {
			query := queries[pod.Spec.NodeName]
			query.Pods = append(query.Pods, string(pod.UID))
			query.Search = query.Pods
			queries[pod.Spec.NodeName] = query
		}
	}
	return queries
}

// nodeFiles holds what each node has answered.
type nodeFiles map[string]kind.NodeFiles

func (all nodeFiles) add(ctx context.Context, nodes WorkNodes, queries map[string]kind.FileQuery) error {
	names := slices.Collect(maps.Keys(queries))
	answers := make([]kind.NodeFiles, len(names))
	err := inParallel(len(names), func(i int) (err error) {
		answers[i], err = nodes.ListFiles(ctx, names[i], queries[names[i]])
		return err
	})
	for i, node := range names {
		if earlier := all[node]; earlier.Pods != nil {
			maps.Copy(earlier.Pods, answers[i].Pods)
		} else {
			all[node] = answers[i]
		}
	}
	return err
}

// fill turns the nodes' answers into the pods and the volumes' files.
func (r *volumeReader) fill(work *evidence.Work, found nodeFiles, running []corev1.Pod) {
	type nodeInode struct{ node, inode string }
	onClaims := map[nodeInode]evidence.OpenFile{}
	folderOf := func(volume evidence.Volume) *kind.Folder {
		at := r.places[volume.UID]
		return cmp.Or(found[at.node].Folders[at.folder], &kind.Folder{})
	}
	for _, volume := range work.Volumes {
		for _, entry := range folderOf(volume).Entries {
			at := nodeInode{r.places[volume.UID].node, entry.Inode}
			onClaims[at] = evidence.OpenFile{Claim: volume.Claim.Name, Path: entry.Path}
		}
	}
	work.Pods = nil
	for _, pod := range running {
		node := pod.Spec.NodeName
		seen := found[node].Pods[string(pod.UID)]
		if seen == nil {
			continue
		}
		files := evidence.PodFiles{
			Pod: podState(&pod).Caller, Namespace: pod.Namespace, Started: seen.Started, Mounts: mountsOf(&pod),
		}
		for _, open := range seen.Open {
			file, onClaim := onClaims[nodeInode{node, open.Inode}]
			file.Path, file.Folder, file.Write = cmp.Or(file.Path, evidence.UnscrubbedText(open.Path)), open.Folder, open.Write
			if open.Folder || onClaim && len(files.Open) < mostOpenFiles {
				files.Open = append(files.Open, file)
			}
		}
		var elsewhere []evidence.FileTimes
		for _, entry := range seen.Written {
			if _, onClaim := onClaims[nodeInode{node, entry.Inode}]; !onClaim {
				entry.Path = "/" + entry.Path
				elsewhere = append(elsewhere, entry.FileTimes)
			}
		}
		files.Elsewhere = sampleOf(elsewhere)
		work.Pods = append(work.Pods, files)
	}
	for i := range work.Volumes {
		describeVolume(&work.Volumes[i], folderOf(work.Volumes[i]), slices.Concat(r.last.Pods, work.Pods))
	}
}

// describeVolume keeps the files that are or were open, and samples of those from before and after its newest pod.
func describeVolume(volume *evidence.Volume, folder *kind.Folder, pods []evidence.PodFiles) {
	var started time.Time
	open := map[evidence.UnscrubbedText]bool{}
	for _, pod := range pods {
		mounts := func(m evidence.Mount) bool { return claimRef(pod.Namespace, m.Claim) == volume.Claim }
		if slices.ContainsFunc(pod.Mounts, mounts) && pod.Started.After(started) {
			started = pod.Started
		}
		for _, file := range pod.Open {
			open[file.Path] = open[file.Path] || claimRef(pod.Namespace, file.Claim) == volume.Claim
		}
	}
	var kept, older, newer []evidence.FileTimes
	for _, entry := range folder.Entries {
		switch {
		case entry.Folder:
		case open[entry.Path]:
			kept = append(kept, entry.FileTimes)
		case entry.Created.Before(started):
			older = append(older, entry.FileTimes)
		default:
			newer = append(newer, entry.FileTimes)
		}
	}
	volume.NoAccessTimes, volume.Count = folder.NoAccessTimes, len(kept)+len(older)+len(newer)
	lastUse := func(f evidence.FileTimes) int64 { return max(f.Read.UnixNano(), f.Modified.UnixNano()) }
	slices.SortFunc(older, func(a, b evidence.FileTimes) int { return cmp.Compare(lastUse(b), lastUse(a)) })
	kept = slices.Concat(kept, older[:min(latestFiles, len(older))], sampleOf(older), sampleOf(newer))
	slices.SortFunc(kept, func(a, b evidence.FileTimes) int { return cmp.Compare(a.Path, b.Path) })
	volume.Files = slices.CompactFunc(kept, func(a, b evidence.FileTimes) bool { return a.Path == b.Path })
}

// sampleOf takes the first file of each folder, then the second, and so on.
// So no large folder hides a small one, and two trees with the same layout give the same names.
func sampleOf(files []evidence.FileTimes) []evidence.FileTimes {
	if len(files) <= sampledFiles {
		return files
	}
	type ranked struct{ rank, depth, index int }
	slices.SortFunc(files, func(a, b evidence.FileTimes) int { return cmp.Compare(a.Path, b.Path) })
	order, inFolder := make([]ranked, len(files)), map[string]int{}
	for i, file := range files {
		folder, _ := path.Split(string(file.Path))
		order[i] = ranked{inFolder[folder], len(folder), i}
		inFolder[folder]++
	}
	slices.SortFunc(order, func(a, b ranked) int { return cmp.Or(a.rank-b.rank, a.depth-b.depth, a.index-b.index) })
	sample := make([]evidence.FileTimes, sampledFiles)
	for i := range sample {
		sample[i] = files[order[i].index]
	}
	return sample
}
