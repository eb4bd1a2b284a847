package check

import (
	"fmt"
	"testing"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

var dataClaim = evidence.Ref{Kind: "PersistentVolumeClaim", Namespace: "shop", Name: "data"}

// disk is a run in which app's pod is replaced at noon. Its claim has the file db/state, which nothing has read since.
type disk struct {
	upgrade
	old, next *evidence.PodFiles
	volume    *evidence.Volume
}

func fileAt(path string, at time.Time) evidence.FileTimes {
	return evidence.FileTimes{Path: evidence.UnscrubbedText(path), Created: at, Read: at, Modified: at, Changed: at}
}

func oldFile(path string) evidence.FileTimes { return fileAt(path, noon.Add(-time.Minute)) }

func newFile(path string) evidence.FileTimes { return fileAt(path, noon.Add(time.Second)) }

func onDisk(spoil func(disk)) func(upgrade) {
	return func(u upgrade) {
		for _, in := range []*evidence.Inventory{u.before, u.now} {
			files := []evidence.FileTimes{oldFile("db/state")}
			in.Work = &evidence.Work{
				Volumes: []evidence.Volume{{Claim: dataClaim, UID: "p", Count: 1, Files: files}},
				Pods: []evidence.PodFiles{{
					Pod: appPod, Namespace: "shop", Started: noon,
					Mounts: []evidence.Mount{{Claim: "data", Path: "/data", Image: "app:1"}},
				}},
			}
		}
		u.before.Work.Pods[0].Pod.UID = "old"
		spoil(disk{u, &u.before.Work.Pods[0], &u.now.Work.Pods[0], &u.now.Work.Volumes[0]})
	}
}

func (d disk) add(files ...evidence.FileTimes) { d.volume.Files = append(d.volume.Files, files...) }

// otherClaim gives the new pod a new claim in place of the old one.
func (d disk) otherClaim(files ...evidence.FileTimes) {
	d.next.Mounts[0].Claim = "other"
	other := evidence.Ref{Kind: dataClaim.Kind, Namespace: "shop", Name: "other"}
	d.now.Work.Volumes = append(d.now.Work.Volumes, evidence.Volume{Claim: other, UID: "q", Files: files})
}

// rename gives the old pod another workload, which is gone after the step.
func (d disk) rename(behindService bool) {
	old := evidence.Ref{Kind: "StatefulSet", Namespace: "shop", Name: "former"}
	state := &d.Steps[0].Settled.State
	d.old.Pod.Workload, state.Workloads[0].Ref, state.Pods[0].Workload = old, old, old
	if d.before.Services[0].Backends = nil; behindService {
		d.before.Services[0].Backends = []evidence.Ref{old}
	}
}

func holds(pod *evidence.PodFiles, path evidence.UnscrubbedText) {
	pod.Open = append(pod.Open, evidence.OpenFile{Claim: "data", Path: path, Write: true})
}

func TestLeftBehind(t *testing.T) {
	const fails, warns = "fail: 1 lost failing", "pass: 1 lost warning"
	read := noon.Add(time.Second)
	cases{
		"unread, as an upload is": {"pass:", onDisk(func(disk) {})},
		"made again beside it":    {fails, onDisk(func(d disk) { d.add(newFile("db2/state")) })},
		"read, and so copied": {"pass:", onDisk(func(d disk) {
			d.volume.Files[0].Read = read
			d.add(newFile("db2/state"))
		})},
		"reads are not recorded": {warns, onDisk(func(d disk) {
			d.volume.NoAccessTimes = true
			d.add(newFile("db2/state"))
		})},
		"one file was peeked at": {fails, onDisk(func(d disk) {
			d.volume.Files[0].Read = read
			d.add(oldFile("db/a"), oldFile("db/b"), newFile("db2/a"), newFile("db2/b"), newFile("db2/state"))
		})},
		"made again on no claim": {fails, onDisk(func(d disk) {
			d.next.Elsewhere = []evidence.FileTimes{newFile("/db/state")}
		})},
		"a cache": {warns, onDisk(func(d disk) {
			d.old.Mounts[0].Path = "/var/cache"
			d.add(newFile("db2/state"))
		})},
		"logs": {"pass:", onDisk(func(d disk) {
			d.volume.Files = []evidence.FileTimes{oldFile("a/app.log.1"), newFile("b/app.log.1")}
		})},
		"dated backups": {"pass:", onDisk(func(d disk) {
			d.add(oldFile("20260101/dump"), newFile("20260102/dump"))
		})},
		"the next segment": {"pass:", onDisk(func(d disk) {
			d.volume.Files = []evidence.FileTimes{oldFile("wal/0009"), newFile("wal/000a")}
			holds(d.old, "wal/0009")
			holds(d.next, "wal/000a")
		})},
		"it holds another file": {fails, onDisk(func(d disk) {
			d.add(newFile("db/fresh"))
			holds(d.old, "db/state")
			holds(d.next, "db/fresh")
		})},
		"the old pod's read hides the new pod's": {"pass:", onDisk(func(d disk) {
			d.volume.Files[0].Read = noon.Add(-time.Second)
			d.add(newFile("db/fresh"))
		})},
		"it holds the old file too": {"pass:", onDisk(func(d disk) {
			d.add(oldFile("db/a"), oldFile("db/b"), newFile("db2/a"), newFile("db2/b"))
			holds(d.next, "db/state")
		})},
		"it works in another folder": {fails, onDisk(func(d disk) {
			d.old.Open = []evidence.OpenFile{{Claim: "data", Path: "db", Folder: true}}
			d.next.Open = []evidence.OpenFile{{Path: "/", Folder: true}}
		})},
		"an empty claim in its place":  {fails, onDisk(func(d disk) { d.otherClaim() })},
		"a hook copied it there":       {"pass:", onDisk(func(d disk) { d.otherClaim(oldFile("db/state")) })},
		"a hook put other files there": {warns, onDisk(func(d disk) { d.otherClaim(oldFile("dump.sql")) })},
		"filled from the image, with old times": {fails, onDisk(func(d disk) {
			seeded := newFile("db/state")
			seeded.Modified = d.volume.Files[0].Modified
			d.otherClaim(seeded)
		})},
		"another program": {warns, onDisk(func(d disk) {
			d.otherClaim()
			d.old.Mounts[0].Image = "redis:7"
		})},
		"it keeps no files now": {warns, onDisk(func(d disk) { d.next.Mounts = nil })},
		"a successor behind the Service": {fails, onDisk(func(d disk) {
			d.rename(true)
			d.old.Mounts[0].Image = "other/build:1"
			d.otherClaim(newFile("db/state"))
		})},
		"renamed, with its Service": {fails, onDisk(func(d disk) {
			d.rename(false)
			d.otherClaim(newFile("db/state"))
		})},
		"swapped, with its Service": {warns, onDisk(func(d disk) {
			d.rename(false)
			d.old.Mounts[0].Image = "redis:7"
			d.otherClaim(newFile("db/state"))
		})},
		"scaled down": {"pass:", onDisk(func(d disk) {
			d.otherClaim(newFile("db/state"))
			d.before.Work.Pods = append(d.before.Work.Pods, *d.next)
		})},
		"deleted on purpose": {"pass:", onDisk(func(d disk) {
			d.otherClaim()
			d.step.Named = []evidence.Key{app.In("apps")}
		})},
		"saved by renaming": {"pass:", onDisk(func(d disk) { d.volume.Files[0] = newFile("db/state") })},
		"emptied": {warns, onDisk(func(d disk) {
			d.volume.Files, d.before.Work.Volumes[0].Files = nil, nil
			for i := range leastRemade {
				d.add(newFile(fmt.Sprint(i)))
				d.before.Work.Volumes[0].Files = append(d.before.Work.Volumes[0].Files, oldFile(fmt.Sprint(i)))
			}
		})},
	}.run(t)
}

func TestTwoWriters(t *testing.T) {
	const warns = "pass: 1 lost warning"
	share := func(d disk, written ...evidence.UnscrubbedText) *evidence.SharedClaim {
		d.now.Work.SharedClaims = []evidence.SharedClaim{
			{Claim: dataClaim, Old: d.old.Pod, New: d.next.Pod, Written: written},
		}
		return &d.now.Work.SharedClaims[0]
	}
	cases{
		"mounted at once":  {warns, onDisk(func(d disk) { share(d) })},
		"one file":         {"fail: 1 lost failing", onDisk(func(d disk) { share(d, "/data/db/state") })},
		"one log":          {warns, onDisk(func(d disk) { share(d, "/data/app.log") })},
		"one file, locked": {warns, onDisk(func(d disk) { share(d, "/data/db/state").Locked = true })},
		"replicas always shared it": {"pass:", onDisk(func(d disk) {
			share(d, "/data/db/state")
			d.before.Work.Pods = append(d.before.Work.Pods, *d.next)
		})},
		"it explains a restart": {"fail: 1 lost failing, 1 unhealthy failing<lost", onDisk(func(d disk) {
			share(d).Locked = true
			restart(d.step.Settled)
		})},
	}.run(t)
}
