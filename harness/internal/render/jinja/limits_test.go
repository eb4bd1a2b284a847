package jinja

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

func TestTemplatesPastALimitAreRefused(t *testing.T) {
	const depth, size, steps = "limit of 100 levels", "limit of 16 MiB", "limit of 2000000 steps"
	const big = "{% set big = 'x' * 100000 %}"
	doubling := func(start, next string) string {
		return "{% set ns = namespace(v=" + start + ") %}{% for i in range(60) %}{% set ns.v = " + next + " %}{% endfor %}"
	}
	for _, c := range []struct{ text, want string }{
		{"{% macro f(x) %}{{ f(x) }}{% endmacro %}{{ f(1) }}", depth},
		{"{% include 't.j2' %}", depth},
		{"{% extends 't.j2' %}", depth},
		{"{% import 't.j2' as t %}", depth},
		{"{{ lookup('template', 't.j2') }}", depth},
		{"{% block a %}{{ self.a() }}{% endblock %}", depth},
		{"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", depth},
		{"{% set l = [] %}{{ l.append(l) }}{{ l | to_json }}", depth},
		{"{{ " + strings.Repeat("(", 5000) + strings.Repeat(")", 5000) + " }}", depth},
		{strings.Repeat("{% if true %}", 5000), depth},
		{"{{ 1" + strings.Repeat(" + 1", 20_000) + " }}", "limit of 10000 operations"},
		{"{{ 9 ** 999999999 }}", "limit of 64 bits"},
		{doubling("'x'", "ns.v ~ ns.v"), size},
		{doubling("[1]", "ns.v + ns.v"), steps},
		{doubling("[1]", "[ns.v, ns.v]") + "{{ ns.v == ns.v }}", steps},
		{"{{ range(99999999999) }}", steps},
		{"{{ [1] * 99999999999 }}", steps},
		{"{{ [1] | batch(99999999999, 0) }}", steps},
		{"{{ 'x' * 99999999999 }}", size},
		{"{{ 'x' | center(99999999999) }}", size},
		{"{{ 'x' | indent(99999999999) }}", size},
		{"{{ '%99999999999s' % 'x' }}", size},
		{"{{ '{:99999999999}'.format('x') }}", size},
		{"{{ '{:0>99999999999}'.format('x') }}", size},
		{big + "{{ big | replace('x', big) }}", size},
		{big + "{{ big | regex_replace('x', big) }}", size},
		{big + "{{ big | join(big) }}", size},
		{big + "{{ big | wordwrap(1, wrapstring=big) }}", size},
		{big + "{% for i in range(1000) %}{{ big }}{% endfor %}", size},
		{big + "{% for i in range(9999) %}{% set copy = big %}{% endfor %}", "limit of 512 MiB"},
	} {
		self := Template{File: "t.j2", Text: []byte(c.text)}
		self.Open = func(string) (string, []byte, error) { return self.File, self.Text, nil }
		_, err := self.Render(t.Context(), Variables{})
		assert.ErrorContains(t, err, "t.j2:1: ", "%.100s", c.text)
		assert.ErrorContains(t, err, c.want, "%.100s", c.text)
	}
}

func TestVariablesPastALimitAreRefused(t *testing.T) {
	chain := func(first, next string) Variables {
		text := "v0: &v0 " + first + "\n"
		for i := 1; i <= 200; i++ {
			text += fmt.Sprintf("v%d: &v%[1]d %s\n", i, strings.ReplaceAll(next, "LAST", fmt.Sprint("v", i-1)))
		}
		return defining(t, text)
	}
	for _, c := range []struct {
		vars       Variables
		name, want string
	}{
		{chain("x", `"{{ LAST }}{{ LAST }}"`), "v40", "limit of 16 MiB"},
		{chain("x", `[*LAST, *LAST]`), "v40", "limit of 2000000 steps"},
		{chain("x", `"x{{ LAST }}"`), "v200", "limit of 100 levels"},
		{chain("x", `"{{ LAST }}"`), "v200", "limit of 100 levels"},
	} {
		_, err := render(t, "{{ "+c.name+" }}", c.vars)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestTheTimeLimitCountsWorkAndNotDownloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRenderer(input.Pos{File: "t.j2", Line: 3}, Variables{})
		_, err := run(t.Context(), r, func() value { return <-r.abandoned })
		assert.EqualError(t, err, "t.j2:3: rendering is past the limit of 30s")

		out, err := Template{File: "t.j2", Text: []byte("{% include 'slow.j2' %}"), Open: func(name string) (string, []byte, error) {
			time.Sleep(2 * maxTime)
			return name, []byte("here"), nil
		}}.Render(t.Context(), Variables{})
		require.NoError(t, err)
		assert.Equal(t, "here", string(out))

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		cancelled := newRenderer(input.Pos{File: "t.j2"}, Variables{})
		_, err = run(ctx, cancelled, func() value { return <-cancelled.abandoned })
		assert.ErrorIs(t, err, context.Canceled)
	})
}
