package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type argoHelm struct {
	ReleaseName, Namespace                        string
	ValueFiles                                    []string
	APIVersions                                   []string `json:"apiVersions"`
	KubeVersion                                   string
	IgnoreMissingValueFiles, SkipSchemaValidation bool
	SkipCRDs                                      bool `json:"skipCrds"`
	Values                                        string
	ValuesObject                                  map[string]any
	Parameters                                    []struct {
		Name, Value string
		ForceString bool
	}
	FileParameters []struct{ Name, Path string }
}

// remoteChart takes a URL with no scheme for an OCI registry, as Argo CD does.
func (s argoSource) remoteChart() scenario.Helm {
	h := scenario.Helm{Chart: scenario.Text{Value: s.Chart}, Repo: s.RepoURL, Version: s.TargetRevision}
	switch {
	case strings.HasPrefix(s.RepoURL, "oci://") && (s.Chart == "" || strings.HasSuffix(s.RepoURL, "/"+s.Chart)):
		h.Chart.Value, h.Repo = s.RepoURL, ""
	case !strings.Contains(s.RepoURL, "://"):
		h.Repo = "oci://" + s.RepoURL
	}
	return h
}

// argoChart merges a chart's values as Argo CD does: files, then values or valuesObject, then parameters.
func (r *reader) argoChart(ctx context.Context, app application, s argoSource, h scenario.Helm) error {
	rel, options := app.release, cmp.Or(s.Helm, &argoHelm{})
	h.Pos, h.Chart.Pos = rel.at, rel.at
	h.Release, h.Namespace, h.SkipCRDs = cmp.Or(options.ReleaseName, rel.name), cmp.Or(options.Namespace, rel.namespace), options.SkipCRDs
	r.describeChart(rel, h)
	h.SkipSchema, h.KubeVersion = options.SkipSchemaValidation, options.KubeVersion
	names, err := r.valueFiles(ctx, app, s, h, options)
	if err != nil {
		return err
	}
	expand, values := app.expander(s), scenario.Values{}
	for _, name := range names {
		more, err := r.argoValues(ctx, app, s, h, name)
		if err != nil && (!errors.Is(err, os.ErrNotExist) || !options.IgnoreMissingValueFiles) {
			return err
		}
		values = source.MergeValues(values, more)
	}
	inline := scenario.Values(options.ValuesObject)
	if inline == nil {
		if inline, err = source.ParseValues("", []byte(options.Values)); err != nil {
			return fmt.Errorf("helm.values: %v", err) //nolint:errorlint // its lines are not a file's
		}
	}
	h.Values = source.MergeValues(values, inline)
	for _, p := range options.Parameters {
		parse := strvals.ParseInto
		if p.ForceString {
			parse = strvals.ParseIntoString
		}
		if err := parse(p.Name+"="+escapeCommas(expand(p.Value)), h.Values); err != nil {
			return fmt.Errorf("the parameter %s: %w", p.Name, err)
		}
	}
	for _, p := range options.FileParameters {
		err := strvals.ParseIntoFile(p.Name+"=file", h.Values, func([]rune) (any, error) {
			data, err := r.argoFile(ctx, app, s, h, expand(p.Path))
			return string(data), err
		})
		if err != nil {
			return fmt.Errorf("the parameter %s: %w", p.Name, err)
		}
	}
	rel.deployed.Charts, rel.deployed.APIs = append(rel.deployed.Charts, h), append(rel.deployed.APIs, options.APIVersions...)
	return nil
}

// valueFiles gives the names in valueFiles, with each pattern replaced by the files that it matches. A file counts
// once: where it is named, or else where it is first matched.
func (r *reader) valueFiles(
	ctx context.Context, app application, s argoSource, h scenario.Helm, options *argoHelm,
) (names []string, err error) {
	isPattern := func(name string) bool { return strings.ContainsAny(name, "*?[") && !strings.Contains(name, "://") }
	written, taken := slices.Clone(options.ValueFiles), map[string]bool{}
	for i, name := range written {
		written[i] = app.expander(s)(name)
		if !slices.ContainsFunc(options.ValueFiles, isPattern) {
			continue
		}
		if file, err := r.argoPath(ctx, app, s, written[i]); err == nil {
			taken[file] = true
		}
	}
	for _, name := range written {
		if !isPattern(name) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			continue
		}
		if !valuesRef.MatchString(name) && !isLocal(h) {
			return nil, elsewhereError{where: "the pattern " + name + " inside a packaged chart", advice: "name each file"}
		}
		start, pattern := doublestar.SplitPattern(name)
		dir, err := r.argoPath(ctx, app, s, start+"/file")
		if err != nil {
			return nil, err
		}
		dir = filepath.Dir(dir)
		matches, err := doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithFilesOnly())
		if err != nil || matches == nil && !options.IgnoreMissingValueFiles {
			return nil, fmt.Errorf("the pattern %s in valueFiles matches no file", name)
		}
		for _, match := range matches {
			if file := filepath.Join(dir, match); !taken[file] {
				taken[file], names = true, append(names, start+"/"+match)
			}
		}
	}
	return names, nil
}

// escapeCommas keeps a parameter one value, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
}

func (r *reader) argoValues(ctx context.Context, app application, s argoSource, h scenario.Helm, name string) (scenario.Values, error) {
	name, isSecret := withoutSecretsScheme(name)
	data, err := r.argoFile(ctx, app, s, h, name)
	if err != nil {
		return nil, err
	}
	values, err := source.ParseValues(name, data)
	if _, bySOPS := values["sops"].(map[string]any); isSecret || bySOPS {
		file, _ := r.argoPath(ctx, app, s, name) // one that is not local has no path
		r.cannotRead(app.Object, unread{
			id: app.release.id + " " + name, owner: app.release, digest: digest(data), files: []string{file},
			Unread: Unread{
				Name: filepath.Base(name), What: fmt.Sprintf("%s takes values from %s, which is encrypted", app.release.id, name),
				Advice: "the release goes without them; give a copy of the Application with test values under overlay in a scenario",
			},
		})
		return nil, nil
	}
	return values, err
}

// valuesRef begins the path of a file in another of an Application's sources.
var valuesRef = regexp.MustCompile(`^\$([\w-]+)/`)

// withoutSecretsScheme takes off what helm-secrets puts before a file's name: a scheme, and perhaps a key.
func withoutSecretsScheme(name string) (file string, isSecret bool) {
	scheme, rest, hasScheme := strings.Cut(name, "://")
	if !hasScheme || !strings.HasPrefix(scheme, "secrets") {
		return name, false
	}
	return rest[strings.LastIndexByte(rest, '?')+1:], true
}

func (r *reader) argoFile(ctx context.Context, app application, s argoSource, h scenario.Helm, name string) ([]byte, error) {
	if source.IsURL(name) {
		return r.fetcher.Read(ctx, name)
	} else if !valuesRef.MatchString(name) && !isLocal(h) {
		return r.fetcher.ChartFile(ctx, h, name)
	}
	file, err := r.argoPath(ctx, app, s, name)
	if err != nil {
		return nil, err
	}
	if !exists(file) {
		return nil, fmt.Errorf("%s: %w", name, os.ErrNotExist)
	}
	r.claim(app.release, file)
	return r.fetcher.Read(ctx, file)
}

// argoPath gives where a source's file of values would be in this repository.
func (r *reader) argoPath(ctx context.Context, app application, s argoSource, name string) (string, error) {
	inside, _ := withoutSecretsScheme(name)
	if ref := valuesRef.FindStringSubmatch(inside); ref != nil {
		i := slices.IndexFunc(app.sources, func(s argoSource) bool { return s.Ref == ref[1] })
		if i < 0 {
			return "", fmt.Errorf("no source has ref: %s, which %s needs", ref[1], name)
		}
		s, inside = app.sources[i], strings.TrimPrefix(inside, ref[0])
	} else if !strings.HasPrefix(inside, "/") {
		inside = filepath.Join(s.Path, inside)
	}
	// The file may be missing, so its folder tells whether the source is this repository.
	folder := filepath.Dir(fixedStart.FindString(inside))
	dir, err := r.open(ctx, app.release, s.git(), folder)
	rest, _ := filepath.Rel(folder, inside) // it is below its folder
	return filepath.Join(dir, rest), err
}
