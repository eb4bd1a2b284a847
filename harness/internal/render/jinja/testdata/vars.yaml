v: v1.16.4
n: 2
half: 0.5
on_: true
nothing: null
list: [1, 2]
words: [b, A, a, C]
m: {a: b}
ordered: {z: 1, a: 2, M: 3}
people: [{name: bo, age: 3, team: x}, {name: al, age: 5, team: y}, {name: cy, age: 4, team: x}]
pod: {labels: {app: web, flag: "true", empty: "", port: "80"}, args: [--v=2, "a: b", "*"], env: [{name: A, value: 1}], none: null, more: {}}
old_words: [yes, no, On, "yes", 010, 0x1f, 1_000, 1:30, 1.10, 1e3, ~]
base: &base {a: 1, b: 2}
merged: {<<: *base, b: 3}
image: "{{ repo }}:{{ v }}"
repo: "{{ registry | default('quay.example') }}/node"
same_number: "{{ n }}"
sum_is_text: "{{ n + 1 }}"
is_big: "{{ n > 5 }}"
longer: "{{ list + [3] }}"
deep: {images: ["{{ image }}"]}
needs_gone: "x{{ gone }}"
never_used: "{{ gone | no_such_filter }}"
loops_a: "{{ loops_b }}"
loops_b: "x{{ loops_a }}"
backslash: "{{ v | regex_replace('^v(\\d+).*', '\\1') }}"
alert: !unsafe "{{ $labels.pod }}"
kept: "{% raw %}{{ .Name }}{% endraw %}"
json_text: '{"a": {{ n }}, "b": true}'
as_text: "{{ list | string }}"
block: |
  {% for x in list %}
  - {{ x }}
  {% endfor %}
