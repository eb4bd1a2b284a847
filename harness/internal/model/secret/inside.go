package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// deepest bounds files within files, such as a URL in a script in YAML.
const deepest = 4

// Inside gives the passwords and tokens within a text: a configuration file, a URL or a connection string.
func Inside(text string) []string {
	var f finder
	f.text(text, 0)
	return slices.Compact(slices.Sorted(slices.Values(f.found)))
}

// InYAML gives the values in a tree that may be secrets, and the secrets within its other values.
func InYAML(root *yaml.Node) []string {
	var f finder
	f.node("", root, 0)
	return f.found
}

type finder struct{ found []string }

var (
	// With no scheme, as in MySQL's user:password@tcp(host).
	userInfo = regexp.MustCompile(urlLogin + `|^[\w.-]+:(\S+)@(?:tcp|unix)?[(/]`)
	// key=value, key: value, <key>value, and the same with quotes.
	assignment = regexp.MustCompile(`([\w.-]+)["']?[ \t]*(?:=>?|:[ \t]|>)[ \t]*`)
	// As Redis, .netrc, SQL, command lines and HTTP headers have it.
	afterWord = regexp.MustCompile(`(?im)(?:pass(?:word|wd)?|masterauth|--[\w-]*(?:token|secret|key)|identified by|bearer|: basic)[ \t]+`)
	// The last field of .pgpass, .htpasswd and PgBouncer's list of users.
	lastField = regexp.MustCompile(`^[^:\s]+:[\d*]+:[^:\s]+:[^:\s]+:(\S+)$|^"[^"]+" +"([^"]+)"$`)
	oneValue  = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s"'<]+)`)
)

func (f *finder) add(value string) {
	if value != "" && !slices.Contains([]string{"true", "false", "null"}, value) {
		f.found = append(f.found, value)
	}
}

func (f *finder) text(text string, depth int) {
	var root yaml.Node
	isTree := depth < deepest && strings.ContainsAny(text, "{\n:") && yaml.Unmarshal([]byte(text), &root) == nil &&
		len(root.Content) == 1 && root.Content[0].Kind != yaml.ScalarNode
	if isTree {
		f.node("", &root, depth+1)
	}
	// YAML reads one document, and takes the first [section] of an INI file for one.
	isWhole := isTree && !strings.Contains(text, "\n---") && (root.Content[0].Style != yaml.FlowStyle || json.Valid([]byte(text)))
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if !strings.HasPrefix(line, "#") {
			f.line(line, isWhole)
		}
	}
}

// line reads one line. If the text was read as a tree, that knew each key's parents, and is not second-guessed.
func (f *finder) line(line string, isInTree bool) {
	f.found = append(f.found, KnownFormat.FindAllString(line, -1)...)
	for _, m := range slices.Concat(userInfo.FindAllStringSubmatch(line, -1), lastField.FindAllStringSubmatch(line, 1)) {
		password := strings.Join(m[1:], "")
		f.add(password)
		if decoded, err := url.PathUnescape(password); err == nil {
			f.add(decoded)
		}
	}
	for _, at := range afterWord.FindAllStringIndex(line, -1) {
		if rest := line[at[1]:]; !strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, ":") {
			f.setting("password", unquote(oneValue.FindString(rest)))
		}
	}
	if isInTree {
		return
	}
	for i, at := range assignment.FindAllStringSubmatchIndex(line, -1) {
		const longestValue = 4096
		key, rest := line[at[2]:at[3]], line[at[1]:min(len(line), at[1]+longestValue)]
		value := oneValue.FindString(rest)
		if !f.setting(key, unquote(value)) || value != unquote(value) {
			continue
		}
		// Nothing says where a bare value ends: at a space, at a separator, or with its line.
		if end := strings.IndexAny(value, ";&,"); end > 0 {
			f.add(value[:end])
		}
		if i == 0 {
			f.add(rest)
		}
	}
}

// setting adds a value that is a secret as a whole, and reports whether it is.
func (f *finder) setting(path, value string) bool {
	if value == "" || !isSecretSetting(path, value) {
		return false
	}
	f.add(value)
	// Docker's auth and HTTP's Basic are user:password in base64.
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && tokenPair.Match(decoded) {
		_, password, _ := strings.Cut(string(decoded), ":")
		f.add(password)
	}
	return true
}

var tokenPair = regexp.MustCompile(`^[!-~]+:[ -~]+$`)

func (f *finder) node(path string, n *yaml.Node, depth int) {
	switch n.Kind {
	case yaml.ScalarNode:
		f.setting(path, strings.TrimSpace(n.Value))
		f.text(n.Value, depth)
	case yaml.MappingNode:
		name := ""
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Value == "name" {
				name = pair[1].Value
			}
		}
		parent := path[strings.LastIndexByte(path, '.')+1:]
		for pair := range slices.Chunk(n.Content, 2) {
			key := pair[0].Value
			if key == "value" && name != "" {
				key = name
			}
			f.node(parent+"."+key, pair[1], depth)
		}
	default:
		for _, child := range n.Content {
			f.node(path, child, depth)
		}
	}
}

func unquote(value string) string {
	if text, err := strconv.Unquote(value); err == nil {
		return text
	}
	return strings.Trim(value, `"'`)
}
