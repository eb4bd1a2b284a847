package secret

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Inside gives what may be a password or a token within a text: a configuration file, a URL or a connection string.
func Inside(text string) []string {
	var f finder
	f.text(text)
	return f.atLeast(inQuotes)
}

// Credentials gives what is surely a password or a token in a text, or in data as the JSON library gives it.
func Credentials(data any) []string {
	var f finder
	f.tree("", data)
	return f.atLeast(passwordInQuotes)
}

func (f *finder) atLeast(least level) (values []string) {
	for _, c := range f.found {
		if c.level >= least {
			values = append(values, c.value)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

var (
	// With no scheme, as in MySQL's user:password@tcp(host), or a registry's user:password@host/path.
	bareLogin = regexp.MustCompile(`^[\w.-]+:([^/\s]\S*)@(?:(?:tcp|unix)?[(/]|[\w.-]+\.[a-z]{2,}\b)`)
	// key=value, key: value, <key>value, and the same with quotes.
	assignment = regexp.MustCompile(`([\w.-]+)["']?[ \t]*(?:=>?|:[ \t]|>)[ \t]*`)
	// As Redis, .netrc, SQL, command lines and HTTP headers have it.
	afterWord = regexp.MustCompile(`(?im)(?:pass(?:word|wd)?|masterauth|--[\w-]*(?:token|secret|key)|identified by|` +
		`bearer|: basic)[ \t]+`)
	// The last field of .pgpass and of PgBouncer's list of users, and curl's login.
	lastField = regexp.MustCompile(`^[^:\s]+:[\d*]+:[^:\s]+:[^:\s]+:(\S+)$|^"[^"]+" +"([^"]+)"$|` +
		`\bcurl .*(?:-u|--user) +["']?[^:\s]+:([^\s"']+)`)
	oneValue = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s"'<]+)`)
)

// hints has a part of each key that may be secret, in lower case.
var hints = []string{
	"pass", "pw", "secret", "token", "key", "cred", "auth", "bearer", "dsn", "salt", "cookie", "licen", "psk", "pin", "pat",
	"identified", "connection", "hook", "slack", "curl", "@",
}

// mayHoldSecret saves the time of the patterns, which are slow on a dashboard or a long script.
func mayHoldSecret(text string) bool {
	return containsAny(strings.ToLower(text), hints...) || containsAny(text, tokenStarts...) || strings.Contains(text, "sig=")
}

func (f *finder) text(text string) {
	const deepest = 4
	isWhole := false
	if f.depth < deepest && containsAny(text, ": ", ":\n", `":`) && mayHoldSecret(text) {
		var root yaml.Node
		if yaml.Unmarshal([]byte(text), &root) == nil && len(root.Content) == 1 && root.Content[0].Kind != yaml.ScalarNode {
			f.depth++
			f.tree("", fromYAML(&root))
			f.depth--
			// YAML reads one document, and takes the first [section] of an INI file for one.
			isWhole = !strings.Contains(text, "\n---") && (root.Content[0].Style != yaml.FlowStyle || json.Valid([]byte(text)))
		}
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) >= shortest && line[0] != '#' {
			f.line(line, isWhole)
		}
	}
}

// line reads one line. If the text was read as a tree, that knew each key's parents, and is not second-guessed.
func (f *finder) line(line string, isInTree bool) {
	hasHint := mayHoldSecret(line)
	if hasHint || line[0] == '"' || strings.Count(line, ":") >= 4 {
		for _, m := range lastField.FindAllStringSubmatch(line, 1) {
			f.setting("password", strings.Join(m[1:], ""))
		}
	}
	if !hasHint {
		return
	}
	if containsAny(line, tokenStarts...) {
		for _, token := range KnownFormat.FindAllString(line, -1) {
			f.add(token, everywhere)
		}
	}
	f.logins(line)
	if isInTree && !strings.Contains(line, " ") {
		return
	}
	for _, at := range afterWord.FindAllStringIndex(line, -1) {
		value := oneValue.FindString(line[at[1]:])
		// In prose, such as "the password was refused", more words follow.
		isProse := prose.MatchString(line[at[1]:]) && !strings.Contains(line[:at[1]], "--")
		if !isProse && !strings.HasPrefix(value, "=") && !strings.HasPrefix(value, ":") && !strings.HasPrefix(value, "--") {
			f.setting("password", unquote(value))
		}
	}
	if !isInTree {
		f.assignments(line)
	}
}

var prose = regexp.MustCompile(`^\(?[A-Za-z]+([ ,.:)!"']|\.\.\.)`)

func (f *finder) logins(line string) {
	if !strings.Contains(line, "@") {
		return
	}
	passwords := passwordsInURLs(line)
	if m := bareLogin.FindStringSubmatch(line); m != nil {
		passwords = append(passwords, m[1])
	}
	for _, password := range passwords {
		f.setting("password", password)
		if decoded, err := url.PathUnescape(password); err == nil {
			f.setting("password", decoded)
		}
	}
}

func (f *finder) assignments(line string) {
	const longestValue = 4096
	for i, at := range assignment.FindAllStringSubmatchIndex(line, -1) {
		key, rest := line[at[2]:at[3]], line[at[1]:min(len(line), at[1]+longestValue)]
		value := oneValue.FindString(rest)
		if !f.setting(key, unquote(value)) || value != unquote(value) {
			continue
		}
		// Nothing says where a bare value ends: at a space, at a separator, or with its line.
		if end := strings.IndexAny(value, ";&,"); end > 0 {
			f.setting(key, value[:end])
		}
		if i == 0 && rest != value {
			f.add(rest, inQuotes)
		}
	}
}

func unquote(value string) string {
	if text, err := strconv.Unquote(value); err == nil {
		return text
	}
	return strings.Trim(value, `"'`)
}
