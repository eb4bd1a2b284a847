package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

//go:embed first
var first embed.FS

const (
	firstScenario = "scenario.yaml"
	schemaFile    = "scenario.schema.json"
)

func initCommand() *cobra.Command {
	var kubeconfig *kubeconfigFlags
	var flags *loadFlags
	cmd := &cobra.Command{
		Use:   "init {[DIR] | PATH [DIR] --base REVISION}",
		Short: "Write a first scenario, ready to run",
		Example: `  rehearse init first && rehearse run first
  rehearse init clusters/prod rehearsal --base origin/main
  rehearse init prod --kubeconfig ~/.kube/config --context prod`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("base") {
				return initFromBase(cmd, flags, args)
			}
			for _, name := range []string{"kubernetes", "namespace", "release", "values", "skip", "only", "set", "mirror"} {
				if cmd.Flags().Changed(name) {
					return fmt.Errorf("init --%s goes with --base", name)
				}
			}
			if len(args) > 1 {
				return errors.New("init takes one DIR, or a PATH and a DIR with --base")
			}
			dir := append(args, ".")[0]
			if cmd.Flags().Changed("kubeconfig") || cmd.Flags().Changed("context") {
				return initFromCluster(cmd, dir, kubeconfig)
			}
			machine, err := suite.Open(flags.options)
			if err != nil {
				return err
			}
			if err := writeFirst(dir, machine.KubernetesOr("")); err != nil {
				return err
			}
			file := filepath.Join(dir, firstScenario)
			cmd.Printf("wrote %s, its manifests, and a schema for your editor\nnext: rehearse run %[1]s\n", file)
			return nil
		},
	}
	kubeconfig, flags = addKubeconfigFlags(cmd), addLoadFlags(cmd).withBase(cmd)
	cmd.MarkFlagsMutuallyExclusive("base", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("base", "context")
	return cmd
}

// writeFirst writes nothing unless it can write everything.
func writeFirst(dir, kubernetes string) error {
	files, _ := fs.Sub(first, "first") // it is embedded
	names, _ := fs.Glob(files, "*")
	for _, name := range append(names, schemaFile) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists; name another folder", filepath.Join(dir, name))
		}
	}
	schema, err := scenario.Schema(component.All())
	if err = errors.Join(err, os.CopyFS(dir, files)); err != nil {
		return err
	}
	text, _ := fs.ReadFile(files, firstScenario)
	return errors.Join(
		os.WriteFile(filepath.Join(dir, firstScenario), []byte(onKubernetes(string(text), kubernetes)), 0o644),
		os.WriteFile(filepath.Join(dir, schemaFile), schema, 0o644),
	)
}

// onKubernetes moves the first scenario, and the upgrade that it suggests, from the default version to another.
func onKubernetes(text, version string) string {
	upgradeFrom := func(text string) string {
		parsed, _ := kindspec.ParseVersion(text) // suite.Open has checked it
		return fmt.Sprintf("{kubernetes: 1.%d}", parsed.Minor+1)
	}
	return strings.NewReplacer(
		"kubernetes: "+scenario.DefaultKubernetes, "kubernetes: "+version,
		upgradeFrom(scenario.DefaultKubernetes), upgradeFrom(version),
	).Replace(text)
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of a scenario",
		Example: "  rehearse schema > " + schemaFile,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := scenario.Schema(component.All())
			cmd.Print(string(schema))
			return err
		},
	}
}
