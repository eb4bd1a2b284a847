package source

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/jinja"
)

// Inputs turn a file's text into manifests.
type Inputs struct {
	// Vars win over Files, which come from varsFiles.
	Vars       scenario.Values
	Files      jinja.Definitions
	Substitute bool
}

// With lays other inputs over these.
func (in Inputs) With(top Inputs) Inputs {
	files := jinja.Definitions{}
	maps.Copy(files, in.Files)
	maps.Copy(files, top.Files)
	return Inputs{Vars: MergeValues(in.Vars, top.Vars), Files: files, Substitute: top.Substitute}
}

func (in Inputs) variables() jinja.Variables {
	return jinja.Variables{Files: in.Files, Values: in.Vars}
}

// VarsFiles reads files of variables. A variable in a later one replaces the earlier whole, as in Ansible.
func (r *Renderer) VarsFiles(ctx context.Context, refs ...scenario.Text) jinja.Definitions {
	defined := jinja.Definitions{}
	for _, ref := range refs {
		data, err := r.Read(ctx, Locate(ref))
		if err == nil {
			err = defined.Read(ctx, Public(Locate(ref)), data)
		}
		r.fail(ref.Pos, err)
	}
	return defined
}

func isTemplate(file string) bool { return strings.HasSuffix(strings.ToLower(file), ".j2") }

// render gives the objects of one file, which may be a template.
func (r *Renderer) render(ctx context.Context, location string, data []byte, in Inputs) ([]object.Object, error) {
	file := Public(location)
	if !isTemplate(file) {
		if err := in.refuseUnrendered(file, data); err != nil {
			return nil, err
		}
		return in.parse(ctx, file, data)
	}
	open := func(name string) (string, []byte, error) { return r.readBeside(ctx, location, name) }
	data, err := jinja.Template{File: file, Text: data, Open: open}.Render(ctx, in.variables())
	if err != nil {
		return nil, err
	}
	return in.parse(ctx, file+" (rendered)", data) // its lines are not the template's
}

// readBeside reads what a template includes. One from a URL gets only URLs of its own host, and no local file.
func (r *Renderer) readBeside(ctx context.Context, template, name string) (file string, data []byte, err error) {
	location := name
	switch {
	case IsURL(template):
		u, err := url.Parse(template)
		if err != nil {
			return "", nil, err
		}
		location = u.JoinPath("..", name).String()
	case !filepath.IsAbs(name):
		location = filepath.Join(filepath.Dir(template), name)
	}
	if _, err := os.Stat(location); !IsURL(location) && os.IsNotExist(err) {
		return "", nil, fs.ErrNotExist
	}
	data, err = r.Read(ctx, location)
	return Public(location), data, err
}

var jinjaReference = regexp.MustCompile(`\{\{-?\s*(\w+)`)

// refuseUnrendered finds a template that is not named as one. Other braces may be for the program that reads the object.
func (in Inputs) refuseUnrendered(file string, data []byte) error {
	if len(in.Files) == 0 {
		return nil
	}
	at := input.Pos{File: file}
	for line := range strings.Lines(string(input.ToUTF8(data))) {
		at.Line++
		for _, match := range jinjaReference.FindAllStringSubmatch(line, -1) {
			if _, defined := in.Files[match[1]]; defined && !strings.HasPrefix(strings.TrimSpace(line), "#") {
				return input.Problems{{Pos: at, Message: fmt.Sprintf(
					"{{ %s }} would not be rendered; end the file's name in .j2, and put braces for another program in {%% raw %%}", match[1])}}
			}
		}
	}
	return nil
}
