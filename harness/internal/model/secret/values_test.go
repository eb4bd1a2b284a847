package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func inJSON(text string) string {
	data, _ := json.Marshal(text)
	return string(data[1 : len(data)-1])
}

// left gives what remains of a text without the places of its secrets.
func left(v *Values, text string) string {
	rest := []byte(text)
	for _, span := range v.Find(text) {
		clear(rest[span.From:span.To])
	}
	return strings.ReplaceAll(string(rest), "\x00", "")
}

func TestAValueIsFoundInEveryEncoding(t *testing.T) {
	encodings := map[string]func(string) string{
		"plain": strings.Clone, "JSON": inJSON, "query": url.QueryEscape, "path": url.PathEscape, "HTML": html.EscapeString,
		"JSON twice":     func(s string) string { return inJSON(inJSON(s)) },
		"query twice":    func(s string) string { return url.QueryEscape(url.PathEscape(s)) },
		"path in JSON":   func(s string) string { return inJSON(url.PathEscape(s)) },
		"JSON in a path": func(s string) string { return url.PathEscape(inJSON(s)) },
		"login":          func(s string) string { return url.UserPassword("", s).String()[1:] },
		"PHP's JSON":     func(s string) string { return strings.ReplaceAll(inJSON(s), "/", `\/`) },
		"Python's JSON": func(s string) string {
			return strings.NewReplacer("é", `\u00e9`, "🔑", `\ud83d\udd11`).Replace(inJSON(s))
		},
		"Go, in ASCII":    func(s string) string { q := strconv.QuoteToASCII(s); return q[1 : len(q)-1] },
		"YAML":            func(s string) string { return strings.ReplaceAll(s, "'", "''") },
		"base64":          func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
		"base64 in a URL": func(s string) string { return url.QueryEscape(base64.StdEncoding.EncodeToString([]byte(s))) },
		"hexadecimal":     func(s string) string { return hex.EncodeToString([]byte(s)) },
		"Go's bytes":      func(s string) string { return strings.Trim(fmt.Sprintf("%v", []byte(s)), "[]") },
	}
	for _, value := range []string{"hunter22", `p<a>&s/s "w'o\rd+%41`, "clé🔑 secrète", "two\tlines\nof text", "100%25&amp;\\n"} {
		var v Values
		v.Add(value)
		for name, encode := range encodings {
			assert.Equal(t, `a\n%20 <> b`, left(&v, `a\n%20 <`+encode(value)+"> b"), "%s of %q", name, value)
		}
	}
}

func TestAValueIsFoundWithinLongerBase64(t *testing.T) {
	const value = "a-long~password?>>"
	var v Values
	v.Add(value)
	for _, user := range []string{"me:", "you:", "them:"} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			text := encoding.EncodeToString([]byte(user + value + "\n"))
			assert.GreaterOrEqual(t, len(text)-len(left(&v, text)), len(value)*4/3-2, text)
		}
	}
}

func TestAURLLosesItsLoginHoweverItIsWritten(t *testing.T) {
	for _, password := range []string{
		"hunter", "hun/ter", "hun#ter", "hun?ter", "hun%zzter", "hun@ter", "12#hunter", "/hunter", "hun ter",
		"42/hunter",
	} {
		location := "https://me:" + password + "@charts.test/a?token=hunter"
		assert.Equal(t, "https://charts.test/a", PublicURL(location))
		if !strings.Contains(password, " ") {
			assert.Equal(t, `Get "https://[redacted]@charts.test/a?token=[redacted]": EOF`, hideInURLs(`Get "`+location+`": EOF`))
		}
	}
	assert.Equal(t, "https:/charts.test", PublicURL("https:/me:hunter@charts.test"))
	for _, public := range []string{"oci://registry.test:5000/app@1.2.3", "charts/app@1.2.3", "http://[::1]:80/a@b", "ssh://git@git.test/a"} {
		assert.Equal(t, public, hideInURLs(public))
		assert.False(t, MayBe("chart", public), public)
	}
	assert.Equal(t, "oci://registry.test:5000/app@1.2.3", PublicURL("oci://me:pw@registry.test:5000/app@1.2.3"))
}
