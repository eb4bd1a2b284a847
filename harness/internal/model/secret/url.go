package secret

import (
	"net/url"
	"regexp"
	"strings"
)

// Redacted stands in for a secret.
const Redacted = "[redacted]"

// urlLogin has the password, or a token that stands alone. A password that was not escaped may hold any character,
// but digits and a slash after the colon are a port: oci://host:5000/chart@1.2.3.
const urlLogin = `://(?:[^/\s:@"\[]*:(\d*[^\d/\s"][^\s"]*|/[^\s"]*|\d*)|([^/\s:@"]{16,}))@`

var (
	// looseScheme allows for a slash too few.
	looseScheme = regexp.MustCompile(`(?i)^\s*(?:[a-z][a-z0-9+.:-]*://|https?:/?|oci:/?)`)
	login       = regexp.MustCompile(urlLogin)
	secretQuery = regexp.MustCompile(`(?i)([?&](?:[\w-]*(?:token|password|passwd|secret|signature|api_?key|credential)|sig|key)=)` +
		`[^&\s"'\\]+`)
)

// HideInURLs replaces the logins and tokens in each URL of a text, whether or not it is well formed.
func HideInURLs(text string) string {
	return secretQuery.ReplaceAllString(login.ReplaceAllString(text, "://"+Redacted+"@"), "${1}"+Redacted)
}

// PublicURL drops the login and the query of a URL, whether or not it is well formed. It leaves a path as it is.
func PublicURL(location string) string {
	u, err := url.Parse(location)
	if err == nil && u.Host != "" {
		u.User = nil
		// In https://me:12#3@host, a password passes for a port and a fragment.
		if !strings.Contains(u.Host, ":") || !login.MatchString(u.String()) {
			u.RawQuery = ""
			return u.String()
		}
	}
	m := looseScheme.FindString(location)
	if m == "" {
		return location
	}
	// Nothing says where the password ends, so all before the last @ goes.
	rest := location[len(m):]
	rest, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
	return m + rest
}
