package secret

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// StandInPrefix begins each value that rehearse makes up in the place of a secret. Those stay readable.
const StandInPrefix = "rehearse-stand-in"

type knowledge struct {
	levels map[string]level
	// names has the level up to which a secret stays readable if it is the same as a name.
	names map[string]level
	// all has every value, and credentials has those that are hidden everywhere.
	all, credentials Values
}

func newKnowledge() *knowledge {
	// Examples often have these as their password. To hide them would spoil every message about one.
	names := map[string]level{"password": everywhere, "secret": everywhere}
	return &knowledge{levels: map[string]level{}, names: names}
}

var (
	mu    sync.RWMutex
	known = newKnowledge()
)

// Forget drops all that was learned. It is for the start of a command, and for tests.
func Forget() {
	mu.Lock()
	defer mu.Unlock()
	known = newKnowledge()
}

// Learn finds the secrets in data as the JSON library gives it: an object, a kustomization, or a chart's values.
func Learn(data any) { learn(func(f *finder) { f.tree("", data) }) }

// LearnYAML is Learn for a document that the YAML library has parsed.
func LearnYAML(root *yaml.Node) { Learn(fromYAML(root)) }

// LearnArguments finds the secrets in rehearse's own command line: in URLs, and in each NAME=VALUE.
func LearnArguments(arguments []string) {
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			_, argument, _ = strings.Cut(argument, "=") // none of our own flags takes a secret as such
		}
		Learn(argument)
		if name, value, found := strings.Cut(argument, "="); found {
			Learn(map[string]any{name: value})
		}
	}
}

// LearnSecretValue takes one value of a Secret.
func LearnSecretValue(key string, value []byte) {
	learn(func(f *finder) { f.secretValue(key, string(value)) })
}

// LearnSecretValues takes Helm values that come from a Secret. A chart may quote any one of them on its own.
func LearnSecretValues(values map[string]any) { learn(func(f *finder) { f.eachScalar(values) }) }

// LearnPath keeps a file's path readable in messages, even if some Secret holds the name of one of its folders.
func LearnPath(path string) {
	learn(func(f *finder) {
		f.names = strings.Split(strings.TrimSuffix(filepath.ToSlash(path), filepath.Ext(path)), "/")
	})
}

// IsKnown reports whether a value is a secret that was learned, however short, or holds one. So is a part of one, such
// as of a file in a Secret, unless it looks like a word, a host, a path or a version.
func IsKnown(value string) bool {
	if HideQuoted(value) != value {
		return true
	}
	mu.RLock()
	defer mu.RUnlock()
	value = strings.TrimSpace(value)
	mayBePart := len(value) >= shortest && !IsWord(value) && !structured.MatchString(value)
	for text := range known.levels {
		if text == value || mayBePart && strings.Contains(text, value) {
			return !known.isPublic(value)
		}
	}
	return false
}

func learn(find func(*finder)) {
	var f finder
	find(&f)
	mu.Lock()
	defer mu.Unlock()
	for _, name := range f.names {
		known.names[name] = max(known.names[name], everywhere)
	}
	for _, name := range f.homes {
		known.names[name] = evenAsName
	}
	for _, c := range f.found {
		known.add(c)
	}
}

var lettersAndDigits = regexp.MustCompile(`[A-Za-z0-9]{6,}`)

func (k *knowledge) add(c candidate) {
	text := strings.TrimSpace(c.value)
	if k.levels[text] >= c.level || strings.HasPrefix(text, StandInPrefix) {
		return
	}
	k.levels[text] = c.level
	k.all.Add(c.value)
	if c.level < everywhere {
		return
	}
	k.credentials.Add(c.value)
	// A parser may quote only a part of a password, and code that compares URLs may put it in lower case.
	for _, part := range append(lettersAndDigits.FindAllString(text, 20), text) {
		if !IsWord(part) {
			k.all.addForm(part)
			k.all.addForm(strings.ToLower(part))
		}
	}
}

// isPublic reports whether a text that matches a secret is also a name in the input.
func (k *knowledge) isPublic(text string) bool {
	level := max(k.levels[text], inQuotes)
	return level <= k.names[text] && (level < everywhere || nameLike.MatchString(text))
}

// isPartOfName reports whether a value that may be harmless is only a part of a longer name in the input.
// That name is shown elsewhere anyway.
func (k *knowledge) isPartOfName(text string, s Span) bool {
	const inNames = "abcdefghijklmnopqrstuvwxyz0123456789-"
	from, to := len(strings.TrimRight(text[:s.From], inNames)), len(text)-len(strings.TrimLeft(text[s.To:], inNames))
	return k.levels[text[s.From:s.To]] == inQuotes && k.names[text[from:to]] != notHidden
}
