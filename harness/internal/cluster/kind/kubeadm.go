package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// Staged is a Kubernetes release whose binaries and images are on every node, unused so far.
type Staged struct {
	// Version is exact, as the release reports itself: v1.31.4.
	Version string
}

func (s Staged) dir() string { return "/kind/releases/" + s.Version }

// exportScript writes those of kubeadm's images that match $0, from the node image's own containerd store.
// kind stores containerd's pause image in place of kubeadm's; it goes out under both names, or
// kubeadm would pull. --local is containerd 1.7's default, and takes only this platform; the archive has
// a descriptor of its own, because containerd 2 reports progress on standard output.
const exportScript = `
containerd >/dev/null 2>&1 &
ctr() { command ctr --namespace=k8s.io "$@"; }
until [ -S /run/containerd/containerd.sock ] && ctr version >/dev/null 2>&1; do
  kill -0 $! && [ $SECONDS -lt 60 ] || { echo "containerd did not start in the node image" >&2; exit 1; }
  sleep 0.1
done
wanted=$(kubeadm config images list --kubernetes-version "$(cat /kind/version)" 2>/dev/null | grep -E "$0")
pause=$(ctr images list --quiet | grep '/pause:' | sed -n 1p)
alias=$(grep '/pause:' <<<"$wanted")
[ "$pause" = "$alias" ] || ctr images tag --force "$pause" "$alias" >/dev/null
ctr images export --local /dev/fd/3 $wanted 3>&1 >/dev/null`

// Stage copies a release out of its node image, so that an upgrade downloads nothing else.
func (c *Cluster) Stage(ctx context.Context, image kindspec.NodeImage) (Staged, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, pullTimeout, fmt.Errorf("not finished after %s", pullTimeout))
	defer cancel()
	id := c.engine.imageID(ctx, image.Ref)
	take := func(script ...string) (string, error) {
		return c.archive(image.Ref+strings.Join(script, " "), id, func(to io.Writer) error {
			return c.engine.run(ctx, nil, to, append([]string{
				"run", "--rm", "--network=none", "--log-driver=none", "--label", helperLabel + "=" + c.name,
				"--security-opt", "seccomp=unconfined", "--entrypoint=bash", qualified(image.Ref), "-ec",
			}, script...)...)
		})
	}
	var holds []byte
	name, err := take("cat /kind/version")
	if err == nil {
		holds, err = os.ReadFile(filepath.Join(c.archives, name))
	}
	staged := Staged{strings.TrimSpace(string(holds))}
	if err == nil && !image.Version.Admits(staged.Version) {
		err = fmt.Errorf("it holds Kubernetes %s", staged.Version)
	}
	untar := []string{"sh", "-ec", `mkdir -p "$0"; tar -C "$0" -xf "$1"`, staged.dir()}
	for _, part := range []struct{ nodes, take, unpack []string }{
		{c.Nodes(), []string{"tar -C /usr/bin -c kubeadm kubectl kubelet"}, untar},
		{c.controlPlanes, []string{exportScript, "."}, importImages},
		{c.workers, []string{exportScript, "/(kube-proxy|coredns|pause):"}, importImages},
	} {
		if err == nil && len(part.nodes) > 0 {
			if name, err = take(part.take...); err == nil {
				err = c.unpack(ctx, part.nodes, name, part.unpack...)
			}
		}
	}
	if err != nil {
		return Staged{}, fmt.Errorf("taking Kubernetes %s from %s: %w", image.Version, image.Ref, err)
	}
	return staged, nil
}

// The checks that a container cannot pass, and that kind skips when it creates the cluster.
const ignoredPreflights = "--ignore-preflight-errors=SystemVerification,Swap,FileContent--proc-sys-net-bridge-bridge-nf-call-iptables"

// failFast goes before kubeadm on a lone control plane. The kubelet starts the new etcd only once it has tried to delete and create
// its mirror pod, and with no etcd the API server holds each of those requests for 34 s. So, while etcd's port (0x94B) is
// closed, the node's own connections to the API server are refused. Pods' are not. Where that cannot be done, it only takes longer.
const failFast = `
etcd() { grep -qs ':094B 0*:0000 0A' /proc/net/tcp /proc/net/tcp6; }
refuse() { for t in iptables ip6tables; do $t --wait "$1" OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset; done; }
{ etcd && while kill -0 $$; do
  if ! etcd; then
    refuse -I
    while kill -0 $$ && ! etcd; do sleep 0.2; done
    refuse -D
  fi
  sleep 0.2
done; } >/dev/null 2>&1 &
`

// A cluster that began before 1.31 has no failCgroupV1 in its kubelets' configuration, so each upgrade patches it in.
const (
	patchesDir    = "/kind/rehearse-patches"
	allowCgroupV1 = "mkdir -p " + patchesDir + " && echo 'failCgroupV1: false' >" + patchesDir + "/kubeletconfiguration.yaml && "
)

// Kubeadm upgrades what kubeadm manages on a node: on a control plane its static pods, and on any node the
// kubelet's configuration. The error is a *CommandError if kubeadm itself failed.
func (c *Cluster) Kubeadm(ctx context.Context, node string, to Staged, log io.Writer) error {
	script, upgrade := `ln -f "$0/kubeadm" /usr/bin/kubeadm && exec kubeadm upgrade "$@"`, []string{"node"}
	flags := []string{ignoredPreflights}
	release, _ := kindspec.ParseVersion(to.Version) // Stage has checked it
	if c.mustAllowCgroupV1(release) {
		script = allowCgroupV1 + script
		flags = append(flags, "--patches="+patchesDir)
	}
	if node == c.controlPlanes[0] {
		upgrade = []string{"apply", to.Version, "--yes", "--allow-release-candidate-upgrades", "--allow-experimental-upgrades"}
		if len(c.controlPlanes) == 1 {
			script = failFast + script
		}
	}
	command := slices.Concat([]string{"sh", "-c", script, to.dir()}, upgrade, flags)
	return c.execReporting(ctx, node, log, command...)
}

// Kubelet restarts a node's kubelet as the new release. Kubeadm must come first: it removes flags that the
// new kubelet would refuse. The error is a *CommandError if the restart itself failed.
func (c *Cluster) Kubelet(ctx context.Context, node string, to Staged) error {
	const script = `ln -f "$0/kubelet" "$0/kubectl" /usr/bin/; printf %s "$1" >/kind/version; systemctl daemon-reload; systemctl restart kubelet`
	return c.execReporting(ctx, node, nil, "sh", "-ec", script, to.dir(), to.Version)
}

// APIServerVersion asks one control plane's own API server, past the load balancer.
func (c *Cluster) APIServerVersion(ctx context.Context, node string) (string, error) {
	var answer bytes.Buffer
	if err := c.exec(ctx, node, nil, &answer,
		"kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--server=https://localhost:6443", "get", "--raw=/version"); err != nil {
		return "", err
	}
	var info version.Info
	err := json.Unmarshal(answer.Bytes(), &info)
	return info.GitVersion, err
}
