package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
)

// checkValues holds a release's values against the values.schema.json of its chart and subcharts. Helm's own check
// is not used: it downloads a $ref past the mirror and the cache, and reports a failed download as bad values.
func (f *Fetcher) checkValues(ctx context.Context, prepared *helm.Prepared) error {
	faults, err := f.schemaFaults(ctx, prepared.Chart, prepared.Values)
	if err != nil || faults == nil {
		return err
	}
	return errors.New("values don't meet the specifications of the schema(s) in the following chart(s):\n" +
		strings.Join(faults, "\n"))
}

func (f *Fetcher) schemaFaults(ctx context.Context, c *helm.Chart, values map[string]any) (faults []string, err error) {
	if c.Schema != nil {
		schema, err := f.compileSchema(ctx, c.Schema)
		if err != nil {
			return nil, fmt.Errorf("%s of chart %s: %w", chartutil.SchemafileName, c.Name, err)
		}
		if err := schema.Validate(values); err != nil {
			_, details, _ := strings.Cut(secret.WithoutInput(err.Error()), "\n") // the first line names only the schema
			faults = append(faults, c.Name+":\n"+details)
		}
	}
	for _, subchart := range c.Subcharts {
		own, _ := values[subchart.Name].(map[string]any) // Helm has refused anything else
		more, err := f.schemaFaults(ctx, subchart, own)
		if err != nil {
			return nil, err
		}
		faults = append(faults, more...)
	}
	return faults, nil
}

func (f *Fetcher) compileSchema(ctx context.Context, text []byte) (*jsonschema.Schema, error) {
	const location = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	// The library's error does not wrap a loader's, which says whether the scenario is at fault.
	var failedDownload error
	download := schemaLoader(func(url string) (any, error) {
		data, err := f.Read(ctx, url)
		if err != nil {
			failedDownload = err
			return nil, err
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(data))
	})
	// As in Helm, a URN allows any value.
	allowAll := schemaLoader(func(string) (any, error) { return true, nil })
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{
		"file": jsonschema.FileLoader{}, "http": download, "https": download, "urn": allowAll,
	})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(location)
	return schema, cmp.Or(failedDownload, err)
}

type schemaLoader func(url string) (any, error)

func (load schemaLoader) Load(url string) (any, error) { return load(url) }
