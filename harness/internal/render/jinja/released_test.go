package jinja

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Ansible refuses these, or lays them out otherwise. Each output is that of the first release, which scenarios may rely on.
var released = map[string]string{
	`{{ set + 1 }} {{ set - 1 }} {{ 2 * set }} {{ set / 2 }} {{ set > 1 }} {{ set is even }} {{ 'v' + n }} {{ 2 in 'a2' }}`:     "31 2 6 1.5 True False v2 True",
	`{% for x in nothing %}a{% endfor %}{{ nothing | length }}{{ nothing | join(',') }} {{ 1 in nothing }} {{ nothing + 'a' }}`: "0 False a",
	`{{ nothing | bool }} [{{ [] | first }}] {{ n | join(',') }} {{ [m] | selectattr('gone') | list }}`:                         "False [] 2 []",
	`{% for k in m %}{{ k }}{% endfor %} {% for k, v in m %}{{ k }}{% endfor %} {{ m.keys() | join }}`:                          "aBvalues aBvalues Bavalues",
	`{{ m.values }} {{ m | to_json }}`:                                                                                     `3 {"B":2,"a":1,"values":3}`,
	`{{ '%v %q %t' | format(n, set, true) }} [{{ nil }}] {{ n is == 2 }}`:                                                  `2 "3" true [] True`,
	`{% autoescape true %}{{ '<' }}{{ '<' | safe }}{% endautoescape %} {% trans a=1 %}a{{ a }}{% endtrans %} {{ _('b') }}`: "&lt;< a1 b",
	`{% for x in [1, 2, 3] %}{% if x == 1 %}{% continue %}{% endif %}{{ x }}{% break %}{% endfor %}{% do n %}`:             "2",
	`{{ 'a' | b64encode(encoding='utf-8') }} {{ {'a': 'b'} | to_nice_yaml(width=80, allow_unicode=true) }}`:                "YQ== a: b\n",
}

var releasedValues = scenario.Values{"set": "3", "n": 2.0, "nothing": nil, "m": map[string]any{"a": 1.0, "B": 2.0, "values": 3.0}}

func TestWhatTheFirstReleaseRenderedStillRenders(t *testing.T) {
	for text, want := range released {
		got, err := render(t, text, Variables{Values: releasedValues})
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}
