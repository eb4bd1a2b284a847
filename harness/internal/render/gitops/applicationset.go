package gitops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"text/template"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type applicationSetSpec struct {
	GoTemplate        bool
	GoTemplateOptions []string
	Generators        []generator
	Template          map[string]any
	TemplatePatch     string
	SyncPolicy        struct {
		PreserveResourcesOnDeletion bool
		ApplicationsSync            string
	}
}

var applicationSetFields = fieldRules{
	versions: []string{"v1alpha1"},
	read:     reflect.TypeFor[applicationSetSpec](),
	notSimulated: []string{
		"strategy", "ignoreApplicationDifferences", "preservedFields", "applyNestedSelectors", "syncPolicy.applicationsSync",
	},
}

// expansion is an ApplicationSet that is being turned into Applications.
type expansion struct {
	*reader
	set  declaration
	spec applicationSetSpec
	// empty has the functions and the options of its Go templates. It is nil if the set has the older form.
	empty *template.Template
	// lacksClusters is true if it asks for clusters, and some of those may not be in the tree.
	lacksClusters bool
}

// applicationSet declares the Applications of each generator that can be expanded, and names each that cannot.
func (r *reader) applicationSet(ctx context.Context, d declaration) {
	e := &expansion{reader: r, set: d}
	if err := e.readSpec(); err != nil {
		r.notExpanded(d, err)
		return
	}
	rel, policy := d.release, e.spec.SyncPolicy.ApplicationsSync
	rel.namespace, rel.deployed.Tool, rel.cascades = d.GetNamespace(), source.ArgoCD, true
	rel.prunes = policy != "create-only" && policy != "create-update"
	var applications []object.Object
	var failure error
	for _, g := range e.spec.Generators {
		more, err := e.applications(ctx, g)
		applications, failure = append(applications, more...), cmp.Or(failure, err)
	}
	if err := checkNames(applications); err != nil {
		applications, failure = nil, err
	}
	switch {
	case e.lacksClusters && (failure != nil || applications == nil):
		r.notExpanded(d, errNoClusters)
	case failure != nil:
		r.notExpanded(d, failure)
	case e.lacksClusters:
		e.nameOtherClusters()
	case applications == nil:
		rel.notes = append(rel.notes, rel.id+" generates no Application")
	}
	if policy == "create-only" || policy == "create-delete" {
		rel.notes = append(rel.notes, rel.id+" never updates an Application, and is rehearsed as if it did")
	}
	r.assignObjects(rel, applications)
}

func (e *expansion) readSpec() error {
	if err := decodeSpec(e.set.Object, &e.spec); err != nil {
		return err
	} else if len(e.spec.Generators) == 0 {
		return errors.New("it has no generators")
	} else if !e.spec.GoTemplate {
		return nil
	}
	e.empty = template.New("").Funcs(templateFunctions()).Funcs(template.FuncMap{"slugify": argoSlugify})
	for _, option := range e.spec.GoTemplateOptions {
		if !missingKeyOption.MatchString(option) { // the library would panic
			return fmt.Errorf("goTemplateOptions cannot hold %q", option)
		}
		e.empty.Option(option)
	}
	return nil
}

var missingKeyOption = regexp.MustCompile(`^missingkey=(default|invalid|zero|error)$`)

// argoSlugify takes a length and a switch for whole words before its text. Both may be left out.
func argoSlugify(arguments ...any) string {
	longest, wholeWords, text := 50, true, ""
	for _, argument := range arguments {
		switch argument := argument.(type) {
		case int:
			longest = argument
		case bool:
			wholeWords = argument
		case string:
			text = argument
		}
	}
	return slugify(text, longest, wholeWords)
}

// applications fills the template once for each of a generator's sets of parameters.
func (e *expansion) applications(ctx context.Context, g generator) (applications []object.Object, err error) {
	all, err := e.generate(ctx, g)
	if err != nil {
		return nil, err
	}
	written := source.MergeValues(e.spec.Template, withoutEmpty(g.template()))
	for _, p := range all {
		o, err := e.application(ctx, written, p)
		if err != nil {
			return nil, err
		}
		applications = append(applications, o)
	}
	return applications, nil
}

// withoutEmpty is for a generator's own template, whose CRD demands fields that are then written empty.
func withoutEmpty(fields map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range fields {
		if inner, isMap := value.(map[string]any); isMap && len(inner) > 0 {
			kept[key] = withoutEmpty(inner)
		} else if value != "" && value != nil {
			kept[key] = value
		}
	}
	return kept
}

func (e *expansion) application(ctx context.Context, written map[string]any, p parameters) (o object.Object, err error) {
	text, err := e.fillIn(ctx, written, p)
	if err == nil && e.spec.TemplatePatch != "" {
		text, err = e.patch(ctx, text, p)
	}
	if err != nil {
		return o, err
	}
	var content map[string]any
	if err := json.Unmarshal(text, &content); err != nil || content == nil {
		return o, errors.New("its template is not a map")
	}
	content["apiVersion"], content["kind"] = "argoproj.io/v1alpha1", "Application"
	o = object.New(content, e.set.From)
	o.SetNamespace(e.set.GetNamespace())
	if len(o.GetFinalizers()) == 0 && !e.spec.SyncPolicy.PreserveResourcesOnDeletion {
		o.SetFinalizers([]string{"resources-finalizer.argocd.argoproj.io"})
	}
	return o, checkFilledIn(o)
}

func (e *expansion) patch(ctx context.Context, application []byte, p parameters) ([]byte, error) {
	text, err := e.fillText(ctx, e.spec.TemplatePatch, p)
	if err != nil {
		return nil, err
	}
	patch, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("templatePatch: %w", err)
	} else if string(patch) == "null" {
		return application, nil
	}
	return jsonpatch.MergePatch(application, patch)
}

// checkFilledIn finds a parameter that no generator gave, where the Application cannot do without it.
// Any other field, such as a chart's values, may rightly hold a template for some other program.
func checkFilledIn(o object.Object) (err error) {
	check := func(field, text string) {
		if missing := unfilled.FindString(text); missing != "" {
			err = fmt.Errorf("the %s of an Application is left with %s", field, missing)
		}
	}
	var spec applicationSpec
	_ = decodeSpec(o, &spec) // following it reports the fault
	for _, s := range spec.sources() {
		check("source", strings.Join([]string{s.RepoURL, s.TargetRevision, s.Path, s.Chart}, " "))
	}
	check("destination", spec.Destination.Namespace+spec.Destination.Name+spec.Destination.Server)
	check("name", o.GetName())
	if o.GetName() == "" {
		return errors.New("its template gives an Application no name")
	}
	return err
}

func checkNames(applications []object.Object) error {
	seen := map[string]bool{}
	for _, o := range applications {
		if seen[o.GetName()] {
			return fmt.Errorf("it generates two Applications named %s, which Argo CD refuses", o.GetName())
		}
		seen[o.GetName()] = true
	}
	return nil
}

var (
	placeholder = regexp.MustCompile(`\{\{(.*?)\}\}`)
	unfilled    = regexp.MustCompile(`\{\{.*?\}\}|<no value>`)
)

// fillText fills in one text. In the older form, a name that is no parameter stays as it is written.
func (e *expansion) fillText(ctx context.Context, text string, p parameters) (string, error) {
	switch {
	case !strings.Contains(text, "{{"):
		return text, nil
	case e.empty != nil:
		return execute(ctx, template.Must(e.empty.Clone()), text, p)
	}
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		if value, isText := p[strings.TrimSpace(found[2:len(found)-2])].(string); isText {
			return value
		}
		return found
	}), nil
}

// jsonString matches each key and each text of a JSON document.
var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// fillIn gives a value as JSON, with each of its keys and texts filled in on its own.
func (e *expansion) fillIn(ctx context.Context, value any, p parameters) ([]byte, error) {
	written, err := json.Marshal(value)
	filled := jsonString.ReplaceAllFunc(written, func(quoted []byte) []byte {
		var text string
		if err = cmp.Or(err, json.Unmarshal(quoted, &text)); err == nil {
			text, err = e.fillText(ctx, text, p)
		}
		quoted, _ = json.Marshal(text) // a text always can be
		return quoted
	})
	return filled, err
}

// nameOtherClusters is for a set that was expanded for the clusters at hand. The files that it reads for any other
// are not known, if a parameter has a say in its sources.
func (e *expansion) nameOtherClusters() {
	u := unread{field: "clusters", owner: e.set.release, Unread: Unread{
		What: e.set.release.id + " is expanded only for the clusters that the repository shows", Advice: errNoClusters.advice,
	}}
	sources, _ := json.Marshal([]any{object.FieldAt(e.spec.Template, "spec.source"), object.FieldAt(e.spec.Template, "spec.sources")})
	if placeholder.Match(sources) || e.spec.TemplatePatch != "" {
		u.mayRead = anyFile
	}
	e.cannotRead(e.set.Object, u)
}
