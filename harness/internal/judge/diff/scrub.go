package diff

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// scrubber hides the values of a plan's Secrets, which a chart may also have put in a label or a name.
type scrubber struct {
	// all is for the text that quotes fields.
	all *evidence.Scrubber
	// credentials is for names. A Secret often holds a user's or a chart's name too, such as "postgres", and hiding that
	// would leave no object or image to be told by.
	credentials evidence.Scrubber
}

func newScrubber(p *plan.Plan) *scrubber {
	s, harmless := &scrubber{all: p.Scrubber()}, harmlessValues(p)
	for _, value := range p.Secrets() {
		if gitops.IsStandIn(value) {
			continue
		}
		if !harmless[string(value)] {
			s.credentials.Learn(value)
		}
		for _, inside := range secret.Inside(string(value)) {
			s.credentials.Learn([]byte(inside))
		}
	}
	return s
}

// harmlessValues are those that no Secret holds under a key, or in a shape, that suggests a credential.
func harmlessValues(p *plan.Plan) map[string]bool {
	var objects []object.Object
	for _, stage := range p.Stages {
		objects = append(objects, stage.Objects...)
		for _, release := range stage.Releases {
			objects = append(objects, release.All()...)
		}
	}
	harmless := map[string]bool{}
	for _, o := range objects {
		for key, value := range object.SecretData(o) {
			soFar, seen := harmless[string(value)]
			harmless[string(value)] = (soFar || !seen) && !secret.MayBe(key, string(value))
		}
	}
	return harmless
}

func (s *scrubber) step(step *Step) {
	s.names(&step.Title)
	for i := range step.Risks {
		r := &step.Risks[i]
		s.names(&r.Component, &r.Object, &r.Message)
		r.Details = scrubbed(s.all, r.Details)
	}
	for _, moves := range [][]Move{step.Versions, step.Images} {
		for i := range moves {
			s.names(&moves[i].Component, &moves[i].From, &moves[i].To)
		}
	}
	p := &step.Permissions
	s.permissions(p.Gained)
	s.permissions(p.Lost)
	for _, partials := range [][]rbac.Partial{p.Widened, p.Narrowed} {
		for i := range partials {
			s.permission(&partials[i].Permission)
			s.permissions(partials[i].Kept)
		}
	}
	for _, list := range []*[]string{&p.Dangling, &step.Objects.Added, &step.Objects.Removed, &step.Objects.Changed, &step.Objects.Orphaned, &step.Objects.Recreated, &step.Objects.Hooks} {
		*list = scrubbed(&s.credentials, *list)
	}
}

func (s *scrubber) permissions(list []rbac.Permission) {
	for i := range list {
		s.permission(&list[i])
	}
}

func (s *scrubber) permission(p *rbac.Permission) {
	s.names(&p.Subject, &p.Namespace, &p.Name, &p.NonResourceURL)
}

func (s *scrubber) names(texts ...*string) {
	for _, text := range texts {
		*text = s.credentials.Text(*text)
	}
}

func scrubbed(by *evidence.Scrubber, texts []string) []string {
	clean := make([]string, len(texts))
	for i, text := range texts {
		clean[i] = by.Text(text)
	}
	return clean
}
