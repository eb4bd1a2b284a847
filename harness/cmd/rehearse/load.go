package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// loadFlags are those of every command that reads scenarios.
type loadFlags struct {
	suite.Selection
	set     []string
	sources []string
	shard   string
	options suite.LoadOptions
	// baseGiven is nil for a command that has no --base.
	baseGiven func() bool
}

func addSourceFlags(cmd *cobra.Command) *loadFlags {
	f := &loadFlags{}
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "override a variable, as `NAME=VALUE`; may be repeated")
	cmd.Flags().StringVar(&f.options.Mirror, "mirror", "", "serve every URL from `DIR`/HOST/PATH, with no network")
	cmd.Flags().IntVar(&f.options.Helm, "helm", 0, "render and install charts with Helm `3|4` (default 4)")
	cmd.Flags().BoolVar(&f.options.NoStrictVariables, "no-strict-variables", false,
		"in a Flux tree, take an undefined variable for an empty one, as Flux did before 2.9")
	addConfigFlag(cmd, &f.options.Config)
	return f
}

func addLoadFlags(cmd *cobra.Command) *loadFlags {
	f := addSourceFlags(cmd)
	cmd.Flags().StringArrayVar(&f.Only, "only", nil,
		"select by `FILTER`: a name, part of one, or VARIABLE=VALUE, with * and commas; with --base, a release; may be repeated")
	return f
}

func (f *loadFlags) withShard(cmd *cobra.Command) *loadFlags {
	cmd.Flags().StringVar(&f.shard, "shard", "", "take one share of the scenarios, as `I/N`, from 1")
	return f
}

func (f *loadFlags) withSettle(cmd *cobra.Command) *loadFlags {
	cmd.Flags().DurationVar(&f.options.Settle, "settle", 0, "watch each step for at least this long once it is healthy and quiet")
	return f
}

func (f *loadFlags) withRollback(cmd *cobra.Command) *loadFlags {
	cmd.Flags().BoolVar(&f.options.Rollback, "rollback", false, "roll every component back after the last upgrade of one")
	return f
}

const skipUsage = "leave out the releases of this `NAME`, or accept its change that is not covered; with *; may be repeated"

const kubernetesDefault = " (default: the configuration's, or " + scenario.DefaultKubernetes + ")"

// withBase lets PATH be what is deployed, in place of a scenario.
func (f *loadFlags) withBase(cmd *cobra.Command) *loadFlags {
	o, flags := &f.options, cmd.Flags()
	flags.StringVar(&o.Base, "base", "",
		"upgrade PATH, a GitOps tree, chart, kustomization or manifests, from this Git `REVISION` to the working tree")
	flags.StringVar(&o.Kubernetes, "kubernetes", "", "with --base, the `VERSION` of Kubernetes"+kubernetesDefault)
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "with --base, the `NAME` of the namespace for a chart, and for objects that name none")
	flags.StringVar(&o.Release, "release", "", "with --base, a chart's release `NAME` (default: the chart's)")
	flags.StringArrayVarP(&o.Values, "values", "f", nil, "with --base, a `FILE` of values for a chart; may be repeated")
	flags.StringArrayVar(&o.Skip, "skip", nil, "with --base, "+skipUsage)
	flags.BoolVar(&o.NoFit, "no-fit", false, "with --base, give no stand-in to what kind lacks")
	flags.StringArrayVar(&o.ApplyOnly, "apply-only", nil,
		"with --base, apply the releases of this `NAME` and do not start their pods; with *; may be repeated")
	f.addTreeFlags(cmd, "with --base, ")
	f.baseGiven = func() bool { return flags.Changed("base") }
	return f
}

// addTreeFlags adds the flags that say where a path's objects come from.
func (f *loadFlags) addTreeFlags(cmd *cobra.Command, when string) {
	cmd.Flags().StringVar(&f.options.Render, "render", "",
		when+"a `COMMAND` that prints the manifests; it runs in PATH at each revision")
	cmd.Flags().StringArrayVar(&f.sources, "source", nil,
		when+"read another Git repository from a folder, as `URL=DIR`, and do not fetch it; may be repeated")
}

func addConfigFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "config", "", "the machine's configuration `FILE` (default $REHEARSE_CONFIG)")
}

func parseSet(pairs []string) (map[string]string, error) {
	set := map[string]string{}
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			// It may be a secret, so it is not repeated.
			return nil, fmt.Errorf("--set takes NAME=VALUE, and --set number %d has no NAME=", i+1)
		}
		set[name] = value
	}
	return set, nil
}

func (f *loadFlags) parse() (err error) {
	f.options.Set, err = parseSet(f.set)
	if err != nil {
		return err
	}
	f.options.Sources = map[string]string{}
	for i, pair := range f.sources {
		url, dir, _ := strings.Cut(pair, "=")
		if url == "" || dir == "" { // the URL may hold a password, so it is not repeated
			return fmt.Errorf("--source takes URL=DIR, and --source number %d lacks one of them", i+1)
		}
		f.options.Sources[url] = dir
	}
	if f.baseGiven != nil && f.baseGiven() && f.options.Base == "" { // as when a CI variable is not set
		return errors.New("--base is empty; give a Git revision, such as origin/main")
	}
	if namespace := f.options.Namespace; namespace != "" && validation.IsDNS1123Label(namespace) != nil {
		return fmt.Errorf("--namespace: %q cannot name a namespace", namespace)
	}
	if f.options.Settle < 0 {
		return errors.New("--settle cannot be negative")
	}
	if f.shard != "" {
		_, _ = fmt.Sscanf(f.shard, "%d/%d", &f.Shard.Index, &f.Shard.Of) // what it could not read shows below
		if s := f.Shard; s.String() != f.shard || s.Index < 1 || s.Index > s.Of || s.Of > result.MostShards {
			return fmt.Errorf("--shard takes I/N, with I from 1 to N and N up to %d, not %q", result.MostShards, f.shard)
		}
	}
	return nil
}

func (f *loadFlags) load(cmd *cobra.Command, paths []string) (suite.Suite, error) {
	if err := f.parse(); err != nil {
		return suite.Suite{}, err
	}
	loaded, err := suite.Load(cmd.Context(), paths, f.options, f.Selection)
	return loaded, cannotTell(err)
}

func exactly(n int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return needs(what)(cmd, nil)
		}
		return nil
	}
}

func needs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs %s; see %[1]s --help", cmd.CommandPath(), what)
		}
		return nil
	}
}

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "validate PATH...",
		Short:   "Check scenarios and render all that they install, with no cluster",
		Example: "  rehearse validate scenarios/ --set to=2.1.0\n  rehearse validate clusters/prod --base origin/main",
		Args:    needs("a scenario file or a folder"),
	}
	flags := addLoadFlags(cmd).withRollback(cmd).withBase(cmd)
	flags.options.AllowTree = true
	cmd.Flags().BoolVar(&flags.options.AllowMissing, "allow-missing", false,
		"name the files that cannot be had, check all else, and do not fail for them")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		loaded, err := flags.load(cmd, paths)
		if err != nil {
			return err
		}
		var unreachable []error
		for _, s := range loaded.Scenarios {
			name, file, missing := s.Plan.Scenario.Name.Value, words.Printable(s.Plan.Scenario.File), s.Plan.Unreachable
			switch warn(cmd, s.Warnings); {
			case s.NoChange():
				cmd.Printf("ok, and no change  %s  (%s)\n", name, file)
			case missing == nil:
				cmd.Printf("ok  %s  (%s)\n", name, file)
			case flags.options.AllowMissing:
				cmd.Printf("ok, but not all rendered  %s  (%s)\n", name, file)
				warn(cmd, strings.Split(missing.Error(), "\n"))
			default:
				unreachable = append(unreachable, missing)
			}
		}
		return cannotTell(errors.Join(unreachable...))
	}
	return cmd
}
