package harness

import (
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	publicPath   = "github.com/kube-rehearse/rehearse/harness"
	internalPath = publicPath + "/internal/"
)

// compiled gives a package's exported declarations, as the compiler recorded them.
func compiled(t *testing.T, path string) *types.Scope {
	t.Helper()
	file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
	require.NoError(t, err)
	open := func(string) (io.ReadCloser, error) { return os.Open(strings.TrimSpace(string(file))) }
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
	require.NoError(t, err)
	return pkg.Scope()
}

// reached maps each of our named types that a caller can come upon to one way to it.
type reached map[string]string

func (r reached) walk(t types.Type, way string) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if r[t.String()] != "" || !strings.HasPrefix(t.String(), publicPath) {
			return
		}
		r[t.String()] = way
		r.walk(t.Underlying(), way)
		for method := range t.Methods() {
			r.member(method, way)
		}
	case *types.Struct:
		for field := range t.Fields() {
			r.member(field, way)
		}
	case *types.Interface:
		for method := range t.Methods() {
			r.member(method, way)
		}
	case *types.Signature:
		r.walk(t.Params(), way)
		r.walk(t.Results(), way)
	case *types.Tuple:
		for v := range t.Variables() {
			r.walk(v.Type(), way)
		}
	case *types.Map:
		r.walk(t.Key(), way)
		r.walk(t.Elem(), way)
	case interface{ Elem() types.Type }:
		r.walk(t.Elem(), way)
	}
}

func (r reached) member(o types.Object, way string) {
	// StepIn takes a plan, which nothing public gives, so no caller can use it.
	if o.Exported() && o.Name() != "StepIn" {
		r.walk(o.Type(), way+"."+o.Name())
	}
}

func TestEveryTypeInTheAPIHasAPublicName(t *testing.T) {
	all, named := reached{}, map[string]bool{}
	for _, path := range []string{publicPath, publicPath + "/feature"} {
		scope := compiled(t, path)
		for _, name := range scope.Names() {
			o := scope.Lookup(name)
			all.member(o, o.Pkg().Name())
			if _, isType := o.(*types.TypeName); isType && o.Exported() {
				named[types.Unalias(o.Type()).String()] = true
			}
		}
	}
	require.Contains(t, all, internalPath+"model/result.Mark", "the walk goes deep")
	for name, way := range all {
		assert.True(t, named[name], "%s has no public name, and is reached by %s", name, way)
	}
}

func TestEveryKindAndStatusHasAPublicConstant(t *testing.T) {
	constants := func(scope *types.Scope) (all []string) {
		for _, name := range scope.Names() {
			c, isConstant := scope.Lookup(name).(*types.Const)
			if isConstant && c.Exported() && strings.HasPrefix(types.Unalias(c.Type()).String(), internalPath+"model/finding.") {
				all = append(all, c.Type().String()+" "+constant.StringVal(c.Val()))
			}
		}
		return all
	}
	want := constants(compiled(t, internalPath+"model/finding"))
	require.NotEmpty(t, want)
	assert.ElementsMatch(t, want, constants(compiled(t, publicPath)))
}
