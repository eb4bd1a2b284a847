package scan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const toldOnce = "shop/cart may not list deployments.apps in shop, once"

func assertToldOnce(t *testing.T, text string) {
	t.Helper()
	found := findingsOf(t, text)
	require.Len(t, found, 1, text)
	require.Equal(t, toldOnce, found[0].Message, text)
}

// The library folds at column 80, so the depth and the prefix move the breaks. The ends decide the style of quoting.
func TestAMessageIsFoundWhereverYAMLFoldsIt(t *testing.T) {
	for _, end := range []string{"", " it's so", "\t\x01", "\nthe next line"} {
		for _, depth := range []int{0, 3, 45} {
			for length := range 70 {
				message := quoted(strings.Repeat("x", length) + " " + sentence + end)
				object := `[{"message": ` + message + `, "reason": "Failed"}]`
				data, err := yaml.JSONToYAML([]byte(strings.Repeat(`{"a":`, depth) + object + strings.Repeat("}", depth)))
				require.NoError(t, err)
				assertToldOnce(t, string(data))
			}
		}
	}
}

func TestEveryFormOfAFoldedMessage(t *testing.T) {
	escaped := strings.Trim(strings.ReplaceAll(quoted(sentence+"."), " ", "\\\n    \\ "), `"`)
	byWords := strings.ReplaceAll(sentence, " ", "\n    ")
	for _, text := range []string{
		`- message: "` + escaped + "\"\n  reason: Failed\n",
		"message:\n  \"" + escaped + "\"\n",
		"errors:\n- \"" + escaped + "\"\n",
		"{\n  message: \"\\\n    " + escaped + "\",\n}\n",
		"status:\n  \"message\": '" + byWords + "'\n",
		"message: >-\n    " + byWords + "\nreason: Failed\n",
		"note: 'this is no YAML\n  " + sentence + "\n",
	} {
		assertToldOnce(t, text)
		assertToldOnce(t, "It says:\r\n```yaml\r\n"+strings.ReplaceAll(text, "\n", "\r\n")+"```\r\n")
		assertToldOnce(t, "> "+strings.ReplaceAll(text, "\n", "\n> "))
		assertToldOnce(t, "2026-01-01T10:00:00.0Z "+strings.ReplaceAll(text, "\n", "\n2026-01-01T10:00:00.0Z "))
		assertToldOnce(t, `{"body": `+quoted(text)+"}")
	}
}
