package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
)

const (
	containerdConfig = "/etc/containerd/config.toml"
	registryTable    = "/kind/registry.toml"
	dropIn           = "/etc/systemd/system/containerd.service.d/rehearse.conf"
	appendTable      = "[Service]\nExecStartPre=/bin/sh -c 'grep -qxF \"" + tableMark + "\" " + containerdConfig +
		" || cat " + registryTable + " >>" + containerdConfig + "'\n"
	tableMark = "# added by rehearse"
)

// registryTables make containerd read hostsDir. They are by the version of its configuration.
var registryTables = map[string]string{
	"2": `[plugins."io.containerd.grpc.v1.cri".registry]` + "\nconfig_path = \"" + hostsDir + "\"\n",
	"3": `[plugins."io.containerd.cri.v1.images".registry]` + "\nconfig_path = \"" + hostsDir + "\"\n",
}

// readHostsDir has the nodes' containerd look for its mirrors in hostsDir, if they are to use the cache.
// kind restarts containerd for a patch. So where nothing needs merging, systemd appends the table before its first start.
func (c *Cluster) readHostsDir(ctx context.Context, config *v1alpha4.Cluster) error {
	if !c.isCached(ctx) {
		return nil
	}
	var table string
	if version := configVersion.FindStringSubmatch(c.pulls.containerdConfig); version != nil {
		table = registryTables[version[1]]
	}
	isPatched := len(config.ContainerdConfigPatches)+len(config.ContainerdConfigPatchesJSON6902) > 0
	if table == "" || isPatched || hasRegistryTable.MatchString(c.pulls.containerdConfig) {
		// kind skips a patch for another version.
		for _, version := range slices.Sorted(maps.Keys(registryTables)) {
			patch := "version = " + version + "\n" + registryTables[version]
			config.ContainerdConfigPatches = slices.Insert(config.ContainerdConfigPatches, 0, patch)
		}
		return nil
	}
	return errors.Join(c.mountText(config, dropIn, appendTable), c.mountText(config, registryTable, "\n"+tableMark+"\n"+table))
}

// mountText gives every node a file.
func (c *Cluster) mountText(config *v1alpha4.Cluster, path, text string) error {
	mount := v1alpha4.Mount{HostPath: filepath.Join(c.dir, filepath.Base(path)), ContainerPath: path, Readonly: true}
	for i := range config.Nodes {
		config.Nodes[i].ExtraMounts = append(config.Nodes[i].ExtraMounts, mount)
	}
	return os.WriteFile(mount.HostPath, []byte(text), 0o644)
}

var (
	tomlComment = regexp.MustCompile(`(?m)^\s*#.*`)
	// containerd refuses to start with mirrors or configs beside a config_path, and has room for only one default.
	ownRegistries    = regexp.MustCompile(`\b(mirrors|configs)\b|\[host\.|(?m)^\s*server\s*=`)
	hasRegistryTable = regexp.MustCompile(`\bregistry\s*[\]=]|\bconfig_path\b`)
	configVersion    = regexp.MustCompile(`(?m)^version\s*=\s*(\d+)`)
	configPath       = regexp.MustCompile(`\bconfig_path\s*=\s*["']([^"']+)`)
)

// mirrorObstacle gives the reason why the nodes' containerd cannot take the cache as its mirror, if there is one.
func (c *Cluster) mirrorObstacle(ctx context.Context) error {
	config := c.Spec.Kind
	for _, node := range config.Nodes {
		for _, mount := range node.ExtraMounts {
			target := filepath.Clean(mount.ContainerPath)
			if strings.HasPrefix(target, "/etc/containerd") || target == "/etc" {
				return fmt.Errorf("kind's extraMounts has %s", target)
			}
		}
	}
	if setsRegistries(strings.Join(slices.Concat(config.ContainerdConfigPatches, config.ContainerdConfigPatchesJSON6902), "\n")) {
		return errors.New("kind's containerdConfigPatches configure registries")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patientTimeout, ErrNoAnswer)
	defer cancel()
	const script = "cat " + containerdConfig + "; cat " + defaultHostsDir + "/hosts.toml 2>/dev/null || true"
	image := c.Spec.Image.Ref
	name, err := c.archive(image+script, c.engine.imageID(ctx, image), func(to io.Writer) error {
		return c.engine.run(ctx, nil, to, "run", "--rm", "--network=none", "--log-driver=none",
			"--label", helperLabel+"="+c.name, "--entrypoint=sh", qualified(image), "-ec", script)
	})
	if err != nil {
		return fmt.Errorf("reading containerd's configuration in %s: %w", image, err)
	}
	text, err := os.ReadFile(filepath.Join(c.archives, name))
	if err != nil {
		return err
	}
	c.pulls.containerdConfig = tomlComment.ReplaceAllString(string(text), "")
	if setsRegistries(string(text)) {
		return fmt.Errorf("the node image %s configures registries", image)
	}
	return nil
}

func setsRegistries(toml string) bool {
	toml = tomlComment.ReplaceAllString(toml, "")
	isAnother := func(match []string) bool { return match[1] != hostsDir }
	return ownRegistries.MatchString(toml) || slices.ContainsFunc(configPath.FindAllStringSubmatch(toml, -1), isAnother)
}
