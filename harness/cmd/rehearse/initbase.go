package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/capture"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
)

//go:embed initbase.yaml.tmpl
var baseScenario string

// comparison is what --base rehearses, with its paths as the scenario names them.
type comparison struct {
	suite.LoadOptions
	Name, Component, Path string
	IsChart               bool
	Only                  []string
	// Vars are those of --set. A secret is a reference to one of Secrets.
	Vars    map[string]string
	Secrets capture.Variables
}

// initFromBase writes the scenario that "run PATH --base" stands for.
func initFromBase(cmd *cobra.Command, flags *loadFlags, args []string) error {
	if len(args) == 0 {
		return errors.New("init --base needs the PATH to rehearse, and then a DIR for the scenario if not this one")
	}
	path, dir := args[0], append(args, ".")[1]
	for _, name := range []string{firstScenario, schemaFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists; name another folder, after the PATH", filepath.Join(dir, name))
		}
	}
	// The scenario is where a user mends what cannot be read.
	flags.options.AllowMissing, flags.options.AllowUnread, flags.options.AllowUnserved = true, true, true
	flags.options.NoCells = true
	loaded, err := flags.load(cmd, []string{path})
	if err != nil {
		return err
	}
	s := loaded.Scenarios[0]
	c := newComparison(s, flags, path, dir)
	text, err := c.write()
	if err != nil {
		return err
	}
	schema, err := scenario.Schema(component.All())
	if err != nil {
		return err
	}
	file := filepath.Join(dir, firstScenario)
	err = errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(file, text, 0o644), os.WriteFile(filepath.Join(dir, schemaFile), schema, 0o644))
	if err != nil {
		return err
	}
	warn(cmd, s.Warnings)
	for _, location := range append(flags.options.Values, path) {
		if public := secret.PublicURL(location); public != location {
			warn(cmd, []string{"the scenario has " + public + " without its login and its query, which may be secret"})
		}
	}
	for _, v := range c.Secrets.All {
		warn(cmd, []string{v.Name + " may be secret, so the scenario has a stand-in; give the real one with --set"})
	}
	cmd.Printf("wrote %s, and a schema for your editor\nnext: add requests and allowances to it, then rehearse run %[1]s\n", words.Printable(file))
	return nil
}

func newComparison(s *suite.Scenario, flags *loadFlags, path, dir string) comparison {
	spec := s.Plan.Scenario
	c := comparison{LoadOptions: flags.options, Name: spec.Name.Value, Component: suite.TreeName, Only: flags.Only}
	c.Kubernetes, c.Path, c.Values = spec.Stack.Kubernetes.Version, relativeTo(dir, path), nil
	for _, file := range flags.options.Values {
		c.Values = append(c.Values, relativeTo(dir, file))
	}
	c.Sources = map[string]string{}
	for url, folder := range flags.options.Sources {
		c.Sources[secret.PublicURL(url)] = relativeTo(dir, folder)
	}
	c.Render = secret.Hide(c.Render)
	if len(c.Only) == 0 {
		c.Only = []string{scenario.OnlyChanged}
	}
	// A chart that declares other releases stays a tree.
	if releases := s.Plan.Reading.Releases; gitops.IsChart(path) && len(releases) == 1 && c.Render == "" {
		c.IsChart, c.Component = true, releases[0].Name
	}
	if !c.IsChart {
		c.Vars = c.concealSet()
	}
	return c
}

// concealSet keeps the secrets of --set out of a file that is meant to be committed.
func (c *comparison) concealSet() map[string]string {
	vars := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Set)) {
		value := c.Set[name]
		vars[name] = strings.ReplaceAll(value, "${", "$${")
		if secret.MayBe(name, value) || secret.IsKnown(value) {
			vars[name] = c.Secrets.Reference(name, value)
		}
	}
	return vars
}

func relativeTo(dir, path string) string {
	from, _ := filepath.Abs(dir) // these fail only without a working folder
	to, _ := filepath.Abs(path)
	relative, err := filepath.Rel(from, to)
	if err != nil || strings.Contains(path, "://") {
		return secret.PublicURL(path)
	}
	return filepath.ToSlash(relative)
}

func (c comparison) write() ([]byte, error) {
	// JSON is YAML, and a scenario would take ${ for a variable.
	quote := func(value any) (string, error) {
		text, err := json.Marshal(value)
		return strings.ReplaceAll(string(text), "${", "$${"), err
	}
	functions := template.FuncMap{"quote": quote, "json": json.Marshal}
	var text bytes.Buffer
	err := template.Must(template.New("").Funcs(functions).Parse(baseScenario)).Execute(&text, c)
	return text.Bytes(), err
}
