// Package secret keeps secrets out of all that rehearse prints or writes.
//
// Whatever reads input calls a Learn function, and whatever lets text out calls a Hide function. The secrets are kept
// for the whole process, since a process has one standard output.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MayBe reports whether a setting may be a secret, by its key or by the shape of its value. It errs towards yes.
//
// path is the key with its parents, joined by dots: "postgresql.auth.password". See FieldPath and ItemPath.
// value is a scalar as text.
func MayBe(path, value string) bool {
	value = strings.TrimSpace(value)
	if isEmpty(value) {
		return false
	}
	key := kindOfKey(path)
	return key >= keyMayBeSecret || key == keyIsOrdinary && looksRandom(value) ||
		strings.Contains(value, "PRIVATE KEY-----") || len(Inside(value)) > 0
}

func isEmpty(value string) bool {
	return slices.ContainsFunc(emptyValues, func(empty string) bool { return strings.EqualFold(value, empty) })
}

var emptyValues = []string{"", "true", "false", "null", "~", "[]", "{}", "|", "|-", ">", ">-"}

// level says where a value is hidden. To hide every value everywhere would spoil names and ordinary words.
type level int

const (
	notHidden level = iota
	// inQuotes is for a value that may be harmless. It is hidden in logs, errors and quoted fields.
	inQuotes
	// passwordInQuotes is for a password that is an ordinary word, such as postgres. It too is hidden only in quotes.
	passwordInQuotes
	// everywhere is for a credential. It is also hidden within names, images and titles.
	everywhere
	// evenAsName is for a credential in a Secret. It is hidden even as the whole name of an object, though not of
	// a namespace or a release.
	evenAsName
)

func levelOf(key keyKind, value string) level {
	switch {
	case key == keyIsPublic, isEmpty(value):
		return notHidden
	case key == keyIsOrdinary && looksRandom(value):
		return inQuotes
	case key == keyIsOrdinary, reference.MatchString(value):
		return notHidden
	case key == keyIsSecret && IsWord(value):
		return passwordInQuotes
	case IsWord(value), strings.Contains(value, "\n"):
		return inQuotes
	case key == keyMayBeSecret && nameLike.MatchString(value) && !looksRandom(value):
		return inQuotes
	}
	return everywhere
}

var (
	// A variable, a template or the path of a file stands for a secret, and is none.
	reference = regexp.MustCompile(`^(\$\{\w+\}|\$[A-Z_][A-Z0-9_]*|\$\([\w ./-]*\)?|\{\{|\{\{.*\}\}|<[\w :/#-]+>|%\w|` +
		`[.~]*(/[a-z0-9_.-]+){2,})$`)
	nameLike = regexp.MustCompile(`^([a-z0-9./:_@,-]+|[A-Z0-9_]+|[A-Za-z]+)$`)
	word     = regexp.MustCompile(`^([A-Z]?[a-z]{1,15}|[A-Z]{1,15}|[\d.]{1,15})$`)
)

// IsWord reports whether a value could be an ordinary word or number.
func IsWord(value string) bool { return word.MatchString(value) }

// keyKind is what a key says about its value.
type keyKind int

const (
	keyIsPublic keyKind = iota
	keyIsOrdinary
	// keyMayBeSecret is a key such as "secret" or "key", which holds a name as often as a secret.
	keyMayBeSecret
	keyIsSecret
)

// keyKinds saves time, since a tree has the same few keys many times.
var keyKinds sync.Map

func kindOfKey(path string) keyKind {
	if kind, known := keyKinds.Load(path); known {
		return kind.(keyKind)
	}
	keys := strings.Split(listIndex.ReplaceAllString(path, ""), ".")
	key, parent := words(keys[len(keys)-1]), ""
	if len(keys) > 1 {
		parent = words(keys[len(keys)-2])
	}
	kind := keyIsOrdinary
	switch {
	case publicKey.MatchString(key), selectorKey.MatchString(parent + " " + key):
		kind = keyIsPublic
	case passwordKey.MatchString(key), key == "value" && passwordKey.MatchString(parent):
		kind = keyIsSecret
	case secretKey.MatchString(key), secretParent.MatchString(parent) && !referenceParent.MatchString(parent):
		kind = keyMayBeSecret
	}
	keyKinds.Store(path, kind)
	return kind
}

var (
	listIndex    = regexp.MustCompile(`\[\d*\]|\.\d+\b`)
	wordBoundary = regexp.MustCompile(`([a-z])([A-Z0-9])`)
	notInWord    = regexp.MustCompile(`[^a-z0-9]+`)
)

// words turns adminPassword and ADMIN_PASSWORD into "admin password".
func words(key string) string {
	spaced := strings.ToLower(wordBoundary.ReplaceAllString(key, "$1 $2"))
	return strings.TrimSpace(notInWord.ReplaceAllString(spaced, " "))
}

// These match keys as words gives them.
var (
	passwordKey = regexp.MustCompile(`(passw(or)?d|passphrase|token|\b(pass|pwd)|(require|db|admin|root|user)pass|` +
		`(api|access|private|license|master|signing) ?key|(client|jwt|shared) secret)( \d+)?$`)
	secretKey = regexp.MustCompile(`passw(or)?d|passphrase|secret|token|credential|` +
		`(api|access|private|license|master|signing)key|(require|db|admin|root|user|key|store)pass\b|masterauth|` +
		`\b(pass|pwd?|pin|psk|pat|keys?|creds?|auth|authorization|bearer|dsn|salt|cookie|licen[cs]e|kubeconfig)( \d+)?$|` +
		`\bkey (data|base 64|b 64|json|pem)$|dockerconfig|connection string|(webhook|slack|slack api) url$`)
	// A key that names a secret, or says how to use one, does not hold it.
	publicKey = regexp.MustCompile(`^existing |\bexisting secret\b|\bpull secrets?$|\b(secret|password) keys$|` +
		`\b(names?|namespace|refs?|file|path|dir|type|kind|mode|method|class|provider|store|enabled|create|policy|level|` +
		`ttl|timeout|interval|duration|seconds|length|size|count|replicas|port|host|user|username|audience|issuer|` +
		`version|tag|image|repository|registry|chart|commit|revision|sha( 256)?|digest|checksum|uid|` +
		`selector|resources)$|` +
		`\b(public|topology|label|annotation) key$|\b(token|auth) (url|uri|endpoint)$`)
	selectorKey     = regexp.MustCompile(`\b(tolerations|taints|expressions|fields|items|ref|selector) key$|\bsecret keys `)
	secretParent    = regexp.MustCompile(`\b(secrets?|credentials?|passwords?|tokens?|keys|string data|secret (env|data|files))$`)
	referenceParent = regexp.MustCompile(`\b(existing|pull|external|sealed) `)
)

var (
	tokenCharacters = regexp.MustCompile(`^[!-~]{12,}$`)
	hexadecimal     = regexp.MustCompile(`^[0-9a-f]{32,}$`)
	lowerCaseToken  = regexp.MustCompile(`^[a-z0-9]{20,}$`)
	// Paths, URLs, images, versions, templates and lists of settings mix characters too.
	structured = regexp.MustCompile(`^[.~]*/|://|^v?\d+[.-]\d+|^--|\.[a-z]{2,5}$|^\d{4}-\d\d-\d\d|` +
		`^[\w.-]+(:\d+)?/[\w./-]+[:@]|\$[{(]|\{\{|[;&]\w{3,}=`)
)

// looksRandom reports whether a value is shaped like a generated password or token.
func looksRandom(value string) bool {
	const commitLength = 40
	if !strings.ContainsAny(value, "0123456789") || !tokenCharacters.MatchString(value) || structured.MatchString(value) {
		return false
	}
	if hexadecimal.MatchString(value) {
		return len(value) != commitLength
	}
	mixesCases := value != strings.ToLower(value) && value != strings.ToUpper(value)
	return mixesCases || lowerCaseToken.MatchString(value)
}

// KnownFormat matches the tokens that say by their start what they are.
var KnownFormat = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|` +
	`\b(?:gh[pousr]_|github_pat_|glpat-|dckr_pat_|xox[abprs]-|hvs\.|AIza|[sr]k_live_|AGE-SECRET-KEY-)[\w-]{16,}|` +
	`\bA[KS]IA[A-Z0-9]{16}\b|hooks\.slack\.com/services/[\w/]+`)

// tokenStarts has a part of each match of KnownFormat. To look for these first is many times faster.
var tokenStarts = []string{
	"eyJ", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox", "hvs.", "AIza", "k_live_", "AGE-SECRET-KEY-",
	"AKIA", "ASIA", "hooks.slack.com",
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
