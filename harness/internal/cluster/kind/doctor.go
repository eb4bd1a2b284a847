package kind

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Diagnosis is one thing that a machine needs.
type Diagnosis struct {
	Name, Found string
	// Advice is empty when all is well.
	Advice string
	// Fatal means that no cluster can start.
	Fatal bool
}

// Doctor examines the engine and the kernel settings that kind is known to run short of.
func Doctor(ctx context.Context, preferred string, pull bool, nodeImages []string, cacheDir string) []Diagnosis {
	engine, err := FindEngine(ctx, preferred)
	if err != nil {
		return []Diagnosis{{Name: "engine", Found: "none", Advice: err.Error(), Fatal: true}}
	}
	version, _ := engine.quickly(ctx, "-v")
	cgroups, _ := engine.cgroupVersion(ctx)
	found := []Diagnosis{{Name: "engine", Found: version}, {Name: "cgroups", Found: "v" + cgroups}}
	found = append(found, engine.diagnoseRootless(ctx, cgroups)...)
	atLeast := func(name string, has, want int, advice string) {
		d := Diagnosis{Name: name, Found: strconv.Itoa(has)}
		if has < want {
			d.Advice = advice
		}
		found = append(found, d)
	}
	if cores, memory, err := engine.size(ctx); err == nil {
		atLeast("cores", cores, 2, "give the engine at least 2 cores")
		atLeast("memory in MiB", memory>>20, 3500, "give the engine at least 4 GiB")
	}
	for _, limit := range []struct {
		name string
		want int
	}{{"max_user_instances", 512}, {"max_user_watches", 65536}} {
		if has, err := inotifyLimit(limit.name); err == nil {
			atLeast("inotify "+limit.name, has, limit.want,
				fmt.Sprintf("more than a few nodes will fail with \"too many open files\"; run: sysctl fs.inotify.%s=%d", limit.name, limit.want))
		}
	}
	images := Diagnosis{Name: "node images", Found: "pulled when needed"}
	if !pull {
		var present []string
		for _, image := range nodeImages {
			if engine.imageID(ctx, image) != "" {
				present = append(present, image)
			}
		}
		images.Found = strings.Join(present, ", ")
		if present == nil {
			images.Found, images.Advice = "none", "the configuration says pull: never, and the engine has none of its nodeImages"
		}
	}
	return append(found, engine.diagnoseCache(ctx, cacheDir, nodeImages), images)
}

// diagnoseRootless asks what kind asks of a rootless engine before it creates a node. It says nothing of any other.
func (e Engine) diagnoseRootless(ctx context.Context, cgroups string) []Diagnosis {
	rootless, _ := e.info(ctx, `{{range .SecurityOptions}}{{if eq . "name=rootless"}}true{{end}}{{end}}`,
		"{{.Host.Security.Rootless}}")
	if rootless != "true" {
		return nil
	}
	if cgroups != "2" {
		return []Diagnosis{{
			Name: "rootless", Found: "on cgroup v" + cgroups, Fatal: true,
			Advice: "kind needs cgroup v2 for that; boot with systemd.unified_cgroup_hierarchy=1, or run the engine as root",
		}}
	}
	delegated, err := e.info(ctx, "{{if .CPUShares}}cpu {{end}}{{if .MemoryLimit}}memory {{end}}{{if .PidsLimit}}pids{{end}}",
		"{{range .Host.CgroupControllers}}{{.}} {{end}}")
	if err != nil {
		return []Diagnosis{{Name: "rootless", Found: "with unknown cgroup controllers", Advice: err.Error()}}
	}
	missing := slices.DeleteFunc([]string{"cpu", "memory", "pids"}, func(controller string) bool {
		return slices.Contains(strings.Fields(delegated), controller)
	})
	if len(missing) > 0 {
		return []Diagnosis{{
			Name: "rootless", Found: "without the cgroup controllers " + strings.Join(missing, ", "), Fatal: true,
			Advice: "set Delegate=yes under [Service] in /etc/systemd/system/user@.service.d/delegate.conf, and log in again",
		}}
	}
	return []Diagnosis{{Name: "rootless", Found: "with the cgroup controllers cpu, memory, pids"}}
}
