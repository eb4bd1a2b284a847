package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/command/capture"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

// requestTimeout bounds each read of a live cluster.
const requestTimeout = time.Minute

func initFromCluster(cmd *cobra.Command, dir string, flags *kubeconfigFlags) error {
	if flags.file == "" {
		return errors.New("--kubeconfig needs a file")
	}
	for _, name := range []string{capture.ScenarioFile, capture.ChartsFolder, schemaFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists; name another folder", filepath.Join(dir, name))
		}
	}
	config, err := flags.config()
	if err != nil {
		return err
	}
	config.Timeout, config.WarningHandler = requestTimeout, rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("--kubeconfig %s: %w", flags.file, err)
	}
	cluster, err := capture.Read(cmd.Context(), client)
	if err != nil {
		return cannotTell(err)
	}
	draft, err := cluster.Draft()
	if err != nil {
		return cannotTell(err)
	}
	draft.Files[schemaFile], err = scenario.Schema(component.All())
	if err != nil {
		return err
	}
	if err := draft.Write(dir); err != nil {
		return err
	}
	describeDraft(cmd, draft, filepath.Join(dir, capture.ScenarioFile))
	return nil
}

func describeDraft(cmd *cobra.Command, draft *capture.Draft, file string) {
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			cmd.Printf("\n%s\n", title)
		}
		for _, line := range lines {
			cmd.Printf("  %s\n", words.Printable(line))
		}
	}
	var releases, secrets []string
	for _, c := range draft.Components {
		releases = append(releases, fmt.Sprintf("%s/%s: chart %s %s", c.Namespace, c.Release, c.Chart, c.Version))
	}
	for _, v := range draft.Secrets {
		secrets = append(secrets, v.Name)
	}
	cmd.Printf("wrote %s, for Kubernetes %s\n", file, draft.Kubernetes)
	if len(releases) == 0 {
		cmd.Println("it has no components, since no deployed Helm release was read")
	}
	section("Helm releases:", releases)
	section("Values that may be secret were not written. These variables hold stand-ins; give a real one with --set:", secrets)
	section("Left out:", append(draft.Notes, "objects that no release holds, such as Secrets made by hand, and the changes of a post-renderer"))
	section("Before it can run, fill in under vars:", draft.FillIn)
	cmd.Printf("\nnext: add the upgrade under steps, with the chart's repository, which Helm does not store; then rehearse run %s\n", file)
}
