package scan

import (
	"regexp"
	"slices"
	"strings"
)

var (
	jobTime     = regexp.MustCompile(`^\d{4}-\d\d-\d\dT[\d:.]+Z`)
	namedObject = regexp.MustCompile(`[a-z] \\*"[^" ]+" is forbidden`)
	// sentenceWords are those of the API server's sentence that are not in quotes.
	sentenceWords = strings.Fields("is forbidden: Forbidden: User cannot resource path in API group the namespace at cluster scope " +
		"get list watch create update patch delete deletecollection impersonate")
)

// withoutMargin drops what is on every line of a wrapped message: a CI job's time, then a quotation's or Terraform's bar.
func withoutMargin(line string) string {
	const dateLength = len("2006-01-02")
	if len(line) > dateLength && line[dateLength] == 'T' {
		line = line[len(jobTime.FindString(line)):]
	}
	return strings.TrimLeft(line, ">│┃|# ")
}

// mayBegin is a quick test of whether a message that ends in the last line may begin in the first.
func mayBegin(lines []string) bool {
	if len(lines) == 1 || strings.Contains(lines[0], "orbid") || strings.Contains(lines[0], "User") {
		return true
	}
	return strings.HasSuffix(lines[0], "U") || strings.HasSuffix(lines[0], "Us") || strings.HasSuffix(lines[0], "Use")
}

// unwrap gives the ways in which lines[first:] may have been one line.
func unwrap(lines []string, first int) []string {
	// A message can be read without its start, but that has the object's name.
	if line := lines[first]; first > 0 && (strings.Contains(line, "User") || strings.Contains(line, "orbid")) {
		hasName := strings.Contains(line, `" is forbidden`) && namedObject.MatchString(line)
		if !hasName && namedObject.MatchString(join(lines[first-1], line)) && !strings.Contains(lines[first-1], "User") {
			first--
		}
	}
	if first == len(lines)-1 {
		return lines[first:]
	}
	byWords, unbroken := lines[first], lines[first]
	for _, line := range lines[first+1:] {
		byWords, unbroken = join(byWords, line), unbroken+withoutMargin(line)
	}
	return []string{byWords, unbroken}
}

// join puts a space between two lines, unless the break is within a name in quotes or a word of the sentence.
func join(left, right string) string {
	right = withoutMargin(right)
	before := left[strings.LastIndexByte(left, ' ')+1:]
	after, _, _ := strings.Cut(right, " ")
	isInQuotes := strings.HasPrefix(strings.TrimLeft(before, `\`), `"`) && strings.Count(before, `"`) == 1
	if isInQuotes || strings.HasSuffix(before, `\`) || slices.Contains(sentenceWords, before+after) {
		return left + right
	}
	return left + " " + right
}
