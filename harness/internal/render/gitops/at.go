package gitops

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// relocation points one component's local paths at the copy of a revision, or of the working tree.
type relocation struct {
	*session
	ctx      context.Context
	at       scenario.Text
	problems *input.Problems
}

// relocate leaves the path of a gitops component as it is, for findPlace.
func (s *session) relocate(ctx context.Context, v side, problems *input.Problems) side {
	if !v.fromCopy {
		return v
	}
	r := relocation{s, ctx, v.At, problems}
	v.Settings, v.Manifests, v.chart.ValuesFiles = r.settings(v.Settings), r.paths(v.Manifests), r.values(v.chart.ValuesFiles)
	if v.Helm != nil {
		h := *v.Helm
		h.ValuesFiles = r.values(h.ValuesFiles)
		if h.Repo == "" {
			h.Chart = r.path(h.Chart)
		}
		v.Helm = &h
	}
	if v.With != nil {
		v.With = r.overrides(v.With)
	}
	return v
}

// localPaths gives the files and folders that a component is made from.
func localPaths(c scenario.Component) []scenario.Text {
	refs := slices.Concat(c.Manifests, c.RBAC, c.Overlay, c.VarsFiles)
	if c.Helm != nil {
		refs = slices.Concat(refs, c.Helm.ValuesFiles, []scenario.Text{c.Helm.Chart})
	}
	if c.With != nil {
		w := c.With.Common()
		refs = slices.Concat(refs, w.Manifests, w.RBAC, w.Overlay, w.VarsFiles, w.ValuesFiles, []scenario.Text{w.Chart})
	}
	return filter(refs, func(ref scenario.Text) bool { return filepath.IsAbs(ref.Value) })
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
		if old, _ := r.locateAt(r.ctx, source.Locate(ref), r.at.Value); exists(old) || exists(source.Locate(ref)) {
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
	old, err := r.locateAt(r.ctx, source.Locate(ref), r.at.Value)
	// A file of the working tree that Git does not know of was asked for all the same.
	if r.at.Value == "" && (err != nil || !exists(old)) {
		return ref
	} else if err != nil {
		r.problems.Add(r.at.Pos, "%v", err)
	}
	return scenario.Text{Pos: ref.Pos, Value: old}
}

// extras are files that may have been written for the rehearsal. One that the revision lacks is read as it is now.
func (r relocation) extras(refs []scenario.Text) []scenario.Text {
	return each(refs, func(ref scenario.Text) scenario.Text {
		if r.lacks(ref) {
			r.reading.note(fmt.Sprintf("%s is not in %s, so both sides read it as it is now", ref.Value, r.at.Value))
			return ref
		}
		return r.path(ref)
	})
}

// values are extras, but a file that Git tracks and the revision lacks is a part of the change.
func (r relocation) values(refs []scenario.Text) (old []scenario.Text) {
	for _, ref := range refs {
		if r.lacks(ref) && revision.IsTracked(r.ctx, source.Locate(ref)) {
			r.reading.note(fmt.Sprintf("%s is new since %s, so the old side goes without it", ref.Value, r.at.Value))
			continue
		}
		old = append(old, r.extras([]scenario.Text{ref})...)
	}
	return old
}

func (r relocation) lacks(ref scenario.Text) bool {
	if r.at.Value == "" || isRemote(ref.Value) {
		return false
	}
	old, err := r.locateAt(r.ctx, source.Locate(ref), r.at.Value)
	return exists(source.Locate(ref)) && (err != nil || !exists(old))
}
