package secret

import (
	"slices"
	"strings"
)

// HideField gives the value of an object's field as it may be shown. path is as for MayBe.
// It goes by the key and by the text itself too, so it hides a password that is too short to be found by its value.
func HideField(path, value string) string {
	text, key := strings.TrimSpace(value), kindOfKey(path)
	switch {
	case isEmpty(text):
		return value
	case key >= keyMayBeSecret, key == keyIsOrdinary && looksRandom(text):
		return Redacted
	case strings.HasSuffix(path, ".image"): // a Secret's user name is often the name of an image too
		return Hide(value)
	case isPassword(text):
		return Redacted
	}
	// The longest is first, since one may hold another.
	inside := slices.SortedFunc(slices.Values(Inside(value)), func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, found := range inside {
		pairs = append(pairs, found, Redacted)
	}
	return strings.NewReplacer(append([]string{Redacted, Redacted}, pairs...)...).Replace(HideQuoted(value))
}

// isPassword reports whether a text was learned as a password or a token, however short it is.
func isPassword(text string) bool {
	mu.RLock()
	defer mu.RUnlock()
	return known.levels[text] >= passwordInQuotes && !known.isPublic(text)
}
