package gitops

import (
	"context"
	"fmt"
	"reflect"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// relocation points one component's local paths at a revision's files.
type relocation struct {
	*expansion
	ctx context.Context
	at  scenario.Text
}

// relocate gives a component that has no gitops, with its at resolved.
func (e *expansion) relocate(ctx context.Context, c scenario.Component) scenario.Component {
	if c.At.Value == "" {
		return c
	}
	r := relocation{e, ctx, c.At}
	c = e.relocateSettings(ctx, c)
	c.At, c.Manifests = scenario.Text{}, r.paths(c.Manifests)
	if c.Helm != nil {
		h := *c.Helm
		h.ValuesFiles = r.values(h.ValuesFiles)
		if h.Repo == "" {
			h.Chart = r.path(h.Chart)
		}
		c.Helm = &h
	}
	if c.With != nil {
		c.With = r.overrides(c.With)
	}
	return c
}

func (e *expansion) relocateSettings(ctx context.Context, c scenario.Component) scenario.Component {
	if c.At.Value == "" {
		return c
	}
	r := relocation{e, ctx, c.At}
	c.Settings = r.settings(c.Settings)
	if c.PlainChart != nil {
		c.PlainChart = new(*c.PlainChart)
		c.PlainChart.ValuesFiles = r.values(c.PlainChart.ValuesFiles)
	}
	return c
}

func (r relocation) settings(s scenario.Settings) scenario.Settings {
	s.RBAC, s.Overlay, s.VarsFiles = r.paths(s.RBAC), r.extras(s.Overlay), r.extras(s.VarsFiles)
	return s
}

// overrides relocates a copy of a built-in component's. Of its own fields, only those that name a file are paths.
func (r relocation) overrides(written scenario.Overrides) scenario.Overrides {
	copied := reflect.New(reflect.TypeOf(written).Elem())
	copied.Elem().Set(reflect.ValueOf(written).Elem())
	ifPath := func(ref scenario.Text) scenario.Text {
		if old, _ := r.Locate(r.ctx, source.Locate(ref), r.at.Value); exists(old) || exists(source.Locate(ref)) {
			return r.path(ref)
		}
		return ref
	}
	for i := range copied.Elem().NumField() {
		switch field := copied.Elem().Field(i).Addr().Interface().(type) {
		case *scenario.With:
			field.Settings, field.Chart = r.settings(field.Settings), r.path(field.Chart)
			field.ValuesFiles, field.Manifests = r.values(field.ValuesFiles), r.paths(field.Manifests)
		case *scenario.Text:
			*field = ifPath(*field)
		case *[]scenario.Text:
			*field = each(*field, ifPath)
		}
	}
	return copied.Interface().(scenario.Overrides)
}

func each(refs []scenario.Text, change func(scenario.Text) scenario.Text) (changed []scenario.Text) {
	for _, ref := range refs {
		changed = append(changed, change(ref))
	}
	return changed
}

func (r relocation) paths(refs []scenario.Text) []scenario.Text { return each(refs, r.path) }

func (r relocation) path(ref scenario.Text) scenario.Text {
	if ref.Value == "" || isRemote(ref.Value) {
		return ref
	}
	old, err := r.Locate(r.ctx, source.Locate(ref), r.at.Value)
	if err != nil {
		r.problems.Add(r.at.Pos, "%v", err)
	}
	return scenario.Text{Pos: ref.Pos, Value: old}
}

// extras are files that may have been written for the rehearsal. One that the revision lacks is read as it is now.
func (r relocation) extras(refs []scenario.Text) []scenario.Text {
	return each(refs, func(ref scenario.Text) scenario.Text {
		if r.lacks(ref) {
			r.reading.Note(fmt.Sprintf("%s is not in %s, so both sides read it as it is now", ref.Value, r.at.Value))
			return ref
		}
		return r.path(ref)
	})
}

// values are extras, but a file that Git tracks and the revision lacks is a part of the change.
func (r relocation) values(refs []scenario.Text) (old []scenario.Text) {
	for _, ref := range refs {
		if r.lacks(ref) && revision.IsTracked(r.ctx, source.Locate(ref)) {
			r.reading.Note(fmt.Sprintf("%s is new since %s, so the old side goes without it", ref.Value, r.at.Value))
			continue
		}
		old = append(old, r.extras([]scenario.Text{ref})...)
	}
	return old
}

func (r relocation) lacks(ref scenario.Text) bool {
	old, err := r.Locate(r.ctx, source.Locate(ref), r.at.Value)
	return !isRemote(ref.Value) && exists(source.Locate(ref)) && (err != nil || !exists(old))
}
