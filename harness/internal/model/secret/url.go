package secret

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	// looseScheme allows for a slash too few.
	looseScheme = regexp.MustCompile(`(?i)^\s*(?:[a-z][a-z0-9+.:-]*://|https?:/?|oci:/?)`)
	// login has a user and a password, or a token that stands alone. A password that was not escaped may hold any
	// character. Code that cleans a path leaves one slash after the scheme.
	login = regexp.MustCompile(`(?:://|\b(?:https?|oci|ssh):/)(?:([^/\s:"\[]*):([^\s"]*)|([^/\s:@"]{16,}))@([\w.:-]*)`)
	// wholeLogin is for a text that is one URL, where even a space or a quote is no end.
	wholeLogin  = regexp.MustCompile(`^[a-z][a-z0-9+.:-]*://[^/\s:"\[]*:([^\d].*)@[\w.-]+(?:[:/?]\S*)?$`)
	portAndPath = regexp.MustCompile(`^\d+/`)
	hostName    = regexp.MustCompile(`^([\w-]+\.)+[a-z]{2,}(:\d+)?$|^\d+(\.\d+){3}(:\d+)?$|^localhost(:\d+)?$`)
	versionTag  = regexp.MustCompile(`^(v?\d[\w.-]*|sha\d+:\w*|)$`)
	secretQuery = regexp.MustCompile(`(?i)([?&](?:[\w-]*(?:token|password|passwd|secret|signature|api_?key|credential)|` +
		`sig|key)=)[^&\s"'\\]+`)
)

// isLogin tells bot:42/password@git.example.com from registry.example.com:5000/chart@1.2.3.
func isLogin(match []string) bool {
	user, password, after := match[1], match[2], match[4]
	if !portAndPath.MatchString(password) || hostName.MatchString(after) {
		return true
	}
	return !hostName.MatchString(user) && !versionTag.MatchString(after)
}

func passwordsInURLs(text string) (passwords []string) {
	for _, match := range login.FindAllStringSubmatch(text, -1) {
		if isLogin(match) {
			passwords = append(passwords, match[2]+match[3])
		}
	}
	if match := wholeLogin.FindStringSubmatch(text); match != nil {
		passwords = append(passwords, match[1])
	}
	return passwords
}

// hideInURLs replaces the logins and tokens in each URL of a text, whether or not it is well formed.
func hideInURLs(text string) string {
	if strings.Contains(text, "@") && strings.Contains(text, ":/") {
		text = login.ReplaceAllStringFunc(text, func(found string) string {
			match := login.FindStringSubmatch(found)
			if !isLogin(match) {
				return found
			}
			scheme := found[:strings.IndexByte(found, '/')+1]
			if strings.HasPrefix(found, "://") {
				scheme = "://"
			}
			return scheme + Redacted + "@" + match[4]
		})
	}
	if strings.ContainsAny(text, "?&") {
		text = secretQuery.ReplaceAllString(text, "${1}"+Redacted)
	}
	return text
}

// PublicURL drops the login and the query of a URL, whether or not it is well formed. It leaves a path as it is.
func PublicURL(location string) string {
	u, err := url.Parse(location)
	if err == nil && u.Host != "" {
		u.User = nil
		// In https://me:12#3@host, a password passes for a port and a fragment.
		if !strings.Contains(u.Host, ":") || passwordsInURLs(u.String()) == nil {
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
