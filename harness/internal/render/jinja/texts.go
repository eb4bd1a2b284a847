package jinja

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func textFilters() map[string]filter {
	return map[string]filter{
		"lower":         func(in value, c *call) value { return strings.ToLower(c.text(in)) },
		"upper":         func(in value, c *call) value { return strings.ToUpper(c.text(in)) },
		"trim":          func(in value, c *call) value { return strings.TrimFunc(c.text(in), trimmed(c)) },
		"checksum":      func(in value, c *call) value { return fmt.Sprintf("%x", sha1.Sum([]byte(c.text(in)))) },
		"b64encode":     func(in value, c *call) value { return base64.StdEncoding.EncodeToString([]byte(c.utf8(in))) },
		"b64decode":     decodeBase64,
		"split":         split,
		"replace":       replace,
		"indent":        indent,
		"format":        format,
		"regex_replace": regexReplace,
		"regex_search":  regexSearch,
		"to_yaml":       func(in value, c *call) value { return toYAML(in, c, 2, true) },
		"to_nice_yaml":  func(in value, c *call) value { return toYAML(in, c, 4, false) },
	}
}

// trimmed gives the characters that trim and strip remove.
func trimmed(c *call) func(rune) bool {
	given := c.optional(0, "chars", nil)
	if given == nil {
		return unicode.IsSpace
	}
	characters := c.text(given)
	return func(character rune) bool { return strings.ContainsRune(characters, character) }
}

// utf8 gives a text, and refuses an argument that asks for another encoding.
func (c *call) utf8(in value) string {
	encoding := strings.ToLower(c.text(c.optional(0, "encoding", "utf-8")))
	if !slices.Contains([]string{"utf-8", "utf8", "ascii"}, encoding) {
		c.fail("%s takes only the encoding utf-8 here", c.name)
	}
	return c.text(in)
}

func decodeBase64(in value, c *call) value {
	data, err := base64.StdEncoding.DecodeString(c.utf8(in))
	c.check(err)
	return string(data)
}

var spaces = regexp.MustCompile(`\s+`)

func split(in value, c *call) value {
	text, separator, cuts := c.text(in), c.optional(0, "sep", nil), c.integer(c.optional(1, "maxsplit", -1))
	if cuts < 0 || cuts > maxSteps {
		cuts = maxSteps
	}
	var parts []string
	switch separator {
	case "":
		c.fail("split cannot take an empty separator")
	case nil:
		parts = spaces.Split(strings.TrimLeftFunc(text, unicode.IsSpace), cuts+1)
		if parts[len(parts)-1] == "" {
			parts = parts[:len(parts)-1]
		}
	default:
		parts = strings.SplitN(text, c.text(separator), cuts+1)
	}
	c.spend(len(parts))
	return listOf(parts)
}

func replace(in value, c *call) value {
	text, old, replacement := c.text(in), c.text(c.required(0, "old")), c.text(c.required(1, "new"))
	count := strings.Count(text, old)
	if limit := c.optional(2, "count", nil); limit != nil && c.integer(limit) >= 0 {
		count = min(count, c.integer(limit))
	}
	c.reserve(count, len(replacement))
	return strings.Replace(text, old, replacement, count)
}

func indent(in value, c *call) value {
	width, first, blank := c.optional(0, "width", 4), c.flag(1, "first", false), c.flag(2, "blank", false)
	margin, isText := width.(string)
	if !isText {
		margin = c.text(c.repeat(" ", width))
	}
	var out strings.Builder
	isFirst := true
	for line := range strings.SplitSeq(lineEnds.Replace(c.text(in)), "\n") {
		if !isFirst {
			c.write(&out, "\n")
		}
		if isFirst && first || !isFirst && (blank || line != "") {
			c.write(&out, margin)
		}
		c.write(&out, line)
		isFirst = false
	}
	return out.String()
}

func format(in value, c *call) value {
	c.readsAll = true
	if len(c.named.keys) > 0 {
		return c.percentFormat(c.text(in), c.named)
	}
	return c.percentFormat(c.text(in), tupleOf(c.positional...))
}

// pattern compiles the first argument, with the flags that are arguments from a position on.
func (c *call) pattern(flagsAt int) *regexp.Regexp {
	pattern, multilineAt := c.text(c.required(0, "pattern")), flagsAt+1
	if flagsAt == byName {
		multilineAt = byName
	}
	if c.flag(flagsAt, "ignorecase", false) {
		pattern = "(?i)" + pattern
	}
	if c.flag(multilineAt, "multiline", false) {
		pattern = "(?m)" + pattern
	}
	c.spend(len(pattern))
	compiled, err := regexp.Compile(pattern)
	c.check(err)
	return compiled
}

// A replacement is made of references to groups, escapes and plain text.
var replacementPart = regexp.MustCompile(`(?s)\\(\d\d?)|\\g<(\w+)>|\\.?|[^\\]+`)

// group gives the text of the group that a part of a replacement refers to, if it is such a part.
func (c *call) group(pattern *regexp.Regexp, text string, match []int, part []string) (found string, isGroup bool) {
	name := part[1] + part[2]
	if name == "" {
		return "", false
	}
	index, err := strconv.Atoi(name)
	if err != nil {
		index = pattern.SubexpIndex(name)
	}
	if index < 0 || index > pattern.NumSubexp() {
		c.fail("the pattern has no group %s", name)
	}
	if match[2*index] < 0 {
		return "", true
	}
	return text[match[2*index]:match[2*index+1]], true
}

func regexReplace(in value, c *call) value {
	text, pattern := c.text(in), c.pattern(2)
	replacement := c.text(c.optional(1, "replacement", ""))
	c.spend(len(replacement))
	parts := replacementPart.FindAllStringSubmatch(replacement, -1)
	cost := 1 + pattern.NumSubexp() + len(parts)
	most := maxSteps/cost + 1
	if count := c.integer(c.optional(4, "count", 0)); count > 0 {
		most = min(most, count)
	}
	var out strings.Builder
	end := 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, most) {
		c.spend(cost)
		c.write(&out, text[end:match[0]])
		for _, part := range parts {
			piece, isGroup := c.group(pattern, text, match, part)
			if !isGroup {
				piece = unescape(part[0])
			}
			c.write(&out, piece)
		}
		end = match[1]
	}
	return out.String() + text[end:]
}

func regexSearch(in value, c *call) value {
	text, pattern, references := c.text(in), c.pattern(byName), c.from(1)
	match := pattern.FindStringSubmatchIndex(text)
	switch {
	case match == nil:
		return nil
	case len(references) == 0:
		return text[match[0]:match[1]]
	}
	groups := &list{}
	for _, reference := range references {
		found, isGroup := c.group(pattern, text, match, replacementPart.FindStringSubmatch(c.text(reference)+" "))
		if !isGroup {
			c.fail(`regex_search takes groups as '\\1' or '\\g<name>'`)
		}
		groups.items = append(groups.items, found)
	}
	return groups
}
