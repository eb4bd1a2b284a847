// Package secret tells which settings may be secrets, so that they are neither printed nor written down.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

// MayBe reports whether a setting may be a secret, by its key or by the shape of its value. It errs towards yes.
//
// path is the key with its parents, joined by dots: "postgresql.auth.password". For an entry such as
// {name: API_TOKEN, value: x}, end the path with the name. value is a scalar as text.
func MayBe(path, value string) bool {
	value = strings.TrimSpace(value)
	if value == "" || slices.Contains([]string{"true", "false", "null"}, strings.ToLower(value)) {
		return false
	}
	return isSecretSetting(path, value) || holdsCredential(value)
}

// isSecretSetting judges the value as a whole, and does not look for credentials inside it.
func isSecretSetting(path, value string) bool {
	keys := strings.Split(listIndex.ReplaceAllString(path, ""), ".")
	key, parent := words(keys[len(keys)-1]), ""
	if len(keys) > 1 {
		parent = words(keys[len(keys)-2])
	}
	switch {
	case publicKey.MatchString(key), selectorKey.MatchString(parent + " " + key):
		return false
	case secretKey.MatchString(key):
		return true
	case secretParent.MatchString(parent) && !referenceParent.MatchString(parent):
		return true
	}
	return looksRandom(value)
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
	secretKey = regexp.MustCompile(`passw(or)?d|passphrase|secret|token|credential|` +
		`(api|access|private|license|master|signing)key|(require|db|admin|root|user|key|store)pass\b|masterauth|` +
		`\b(pass|pwd?|pin|psk|pat|keys?|creds?|auth|authorization|bearer|dsn|salt|cookie|licen[cs]e|kubeconfig)( \d+)?$|` +
		`\bkey (data|base 64|b 64|json|pem)$|dockerconfig|connection string|(webhook|slack|slack api) url$`)
	// A key that names a secret, or says how to use one, does not hold it.
	publicKey = regexp.MustCompile(`^existing |\bexisting secret\b|\bpull secrets?$|\b(secret|password) keys$|` +
		`\b(names?|namespace|refs?|file|path|dir|type|kind|mode|method|class|provider|store|enabled|create|policy|level|` +
		`ttl|timeout|interval|duration|seconds|length|size|count|replicas|port|host|user|username|audience|issuer|` +
		`version|tag|image|repository|registry|chart|commit|revision|sha( 256)?|digest|checksum|uid)$|` +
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
	structured = regexp.MustCompile(`^[.~]*/|://|^v?\d+[.-]\d+|^--|\.[a-z]{2,5}$|^[\w.-]+(:\d+)?/[\w./-]+[:@]|\$[{(]|\{\{|[;&]\w{3,}=`)
)

// looksRandom reports whether a value is shaped like a generated password or token.
func looksRandom(value string) bool {
	const commitLength = 40
	if !tokenCharacters.MatchString(value) || structured.MatchString(value) {
		return false
	}
	if hexadecimal.MatchString(value) {
		return len(value) != commitLength
	}
	mixesCases := value != strings.ToLower(value) && value != strings.ToUpper(value)
	return strings.ContainsAny(value, "0123456789") && (mixesCases || lowerCaseToken.MatchString(value))
}

// KnownFormat matches the tokens that say by their start what they are.
var KnownFormat = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|` +
	`\b(?:gh[pousr]_|github_pat_|glpat-|dckr_pat_|xox[abprs]-|hvs\.|AIza|[sr]k_live_|AGE-SECRET-KEY-)[\w-]{16,}|` +
	`\bA[KS]IA[A-Z0-9]{16}\b|hooks\.slack\.com/services/[\w/]+`)

func holdsCredential(value string) bool {
	return strings.Contains(value, "PRIVATE KEY-----") || len(Inside(value)) > 0
}

// Among gives the values that may be secrets, of those that were given for variables.
func Among(variables map[string]string) (values []string) {
	for name, value := range variables {
		switch {
		case !MayBe(name, value):
		case isSecretSetting(name, value) || len(Inside(value)) == 0:
			values = append(values, value)
		default: // the rest of a URL is worth showing
			values = append(values, Inside(value)...)
		}
	}
	return values
}
