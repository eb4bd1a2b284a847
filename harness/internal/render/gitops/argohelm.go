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

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type argoHelm struct {
	ReleaseName, Namespace  string
	ValueFiles              []string
	APIVersions             []string `json:"apiVersions"`
	IgnoreMissingValueFiles bool
	SkipCRDs                bool `json:"skipCrds"`
	Values                  string
	ValuesObject            map[string]any
	Parameters              []struct {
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
	environment := strings.NewReplacer(
		"$ARGOCD_APP_NAMESPACE", rel.namespace, "${ARGOCD_APP_NAMESPACE}", rel.namespace,
		"$ARGOCD_APP_NAME", rel.name, "${ARGOCD_APP_NAME}", rel.name,
	)
	values := scenario.Values{}
	for _, name := range options.ValueFiles {
		more, err := r.argoValues(ctx, app, s, h, environment.Replace(name))
		if err != nil && (!errors.Is(err, os.ErrNotExist) || !options.IgnoreMissingValueFiles) {
			return err
		}
		values = source.MergeValues(values, more)
	}
	inline := scenario.Values(options.ValuesObject)
	if inline == nil {
		var err error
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
		if err := parse(p.Name+"="+escapeCommas(environment.Replace(p.Value)), h.Values); err != nil {
			return fmt.Errorf("the parameter %s: %w", p.Name, err)
		}
	}
	for _, p := range options.FileParameters {
		err := strvals.ParseIntoFile(p.Name+"=file", h.Values, func([]rune) (any, error) {
			data, err := r.argoFile(ctx, app, s, h, p.Path)
			return string(data), err
		})
		if err != nil {
			return fmt.Errorf("the parameter %s: %w", p.Name, err)
		}
	}
	rel.deployed.Charts, rel.deployed.APIs = append(rel.deployed.Charts, h), append(rel.deployed.APIs, options.APIVersions...)
	return nil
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
	if strings.ContainsAny(name, "*?[") && !exists(file) {
		return nil, elsewhereError{where: "the pattern " + name, advice: "name each file"}
	} else if !exists(file) {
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
