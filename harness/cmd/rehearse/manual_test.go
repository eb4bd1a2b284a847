package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

const projectDir = "../../.."

var writeDocs = flag.Bool("write-docs", false, "write the manual's generated pages")

func TestTheGeneratedPagesAreCurrent(t *testing.T) {
	for name, want := range map[string]string{"flags.md": flagsPage(), "fields.md": fieldsPage(t)} {
		file := filepath.Join(projectDir, "docs", name)
		if *writeDocs {
			require.NoError(t, os.WriteFile(file, []byte(want), 0o644))
		}
		assert.Equal(t, want, read(t, file), "docs/%s is stale; run make docs", name)
	}
}

func flagsPage() string {
	page := "# Flags\n\n`make docs` writes this page from the commands' own help. [Commands](commands.md) says when to use each.\n"
	for _, cmd := range rootCommand().Commands() {
		page += helpOf(cmd)
	}
	return page
}

func helpOf(cmd *cobra.Command) (text string) {
	for _, sub := range cmd.Commands() {
		text += helpOf(sub)
	}
	if cmd.HasSubCommands() {
		return text
	}
	usage := strings.TrimSpace(cmd.UseLine() + "\n\n" + cmd.Flags().FlagUsagesWrapped(116))
	return fmt.Sprintf("\n## %s\n\n%s.\n\n```text\n%s\n```\n", strings.TrimPrefix(cmd.CommandPath(), "rehearse "), cmd.Short, usage)
}

// schemaNode is the part of a JSON Schema that the page shows.
type schemaNode struct {
	Description             string
	Ref                     string `json:"$ref"`
	Enum, Required          []string
	AnyOf                   []schemaNode
	Properties, Definitions map[string]schemaNode
}

func fieldsPage(t *testing.T) string {
	text, err := scenario.Schema(component.All())
	require.NoError(t, err)
	var root schemaNode
	require.NoError(t, json.Unmarshal(text, &root))
	page := "# Fields\n\n`make docs` writes this page from the scenario's [JSON Schema](scenario.schema.json). " +
		"[Scenarios](scenarios.md) has examples.\n\n## Scenario\n\n" + fieldTable(root)
	for _, name := range slices.Sorted(maps.Keys(root.Definitions)) {
		node := root.Definitions[name]
		page += "\n## " + name + "\n\n"
		switch {
		case name == "Stack":
			page += "The key `kubernetes` holds [Kubernetes](#kubernetes). Each other key names a [Component](#component).\n"
			continue
		case strings.HasSuffix(name, "Options"):
			page += "The `with` of this built-in component has the fields of [With](#with), and these:\n\n"
			for shared := range root.Definitions["With"].Properties {
				delete(node.Properties, shared)
			}
		}
		page += fieldTable(node)
	}
	return page
}

func fieldTable(of schemaNode) string {
	table := "| Field | Meaning |\n|---|---|\n"
	for _, name := range slices.Sorted(maps.Keys(of.Properties)) {
		field := of.Properties[name]
		parts := []string{strings.NewReplacer("|", `\|`, "*", `\*`, "$", `\$`).Replace(field.Description)}
		if slices.Contains(of.Required, name) {
			parts = append(parts, "Required.")
		}
		if field.Enum != nil {
			parts = append(parts, "Values: `"+strings.Join(field.Enum, "`, `")+"`.")
		}
		for _, form := range field.AnyOf {
			field.Ref = cmp.Or(field.Ref, form.Ref)
		}
		if definition := path.Base(field.Ref); field.Ref != "" {
			parts = append(parts, fmt.Sprintf("See [%s](#%s).", definition, strings.ToLower(definition)))
		}
		table += fmt.Sprintf("| `%s` | %s |\n", name, strings.TrimSpace(strings.Join(parts, " ")))
	}
	return table
}

func TestTheReadmeShowsARealComment(t *testing.T) {
	t.Chdir(projectDir + "/fixtures/upgrades/stale-crds")
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	quoted := ""
	for line := range strings.Lines(exits(t, 1, "diff", "v1", "v2", "--release=scope", "--format=markdown")) {
		quoted += strings.TrimSpace("> "+line) + "\n"
	}
	assert.Contains(t, read(t, projectDir+"/README.md"), quoted)
}

var (
	markdownLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor     = regexp.MustCompile(`[^\w -]`)
)

func TestEachLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, err := filepath.Glob(projectDir + "/docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, projectDir+"/README.md", projectDir+"/CHANGELOG.md") {
		for _, link := range markdownLink.FindAllStringSubmatch(read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			_, err := os.Stat(target)
			if assert.NoError(t, err, page) && link[2] != "" {
				assert.Contains(t, anchorsOf(read(t, target)), link[2], "%s links to %s", page, target)
			}
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, heading := range markdownHeading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
