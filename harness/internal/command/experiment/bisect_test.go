package experiment

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCulprits(t *testing.T) {
	all := []string{"a", "b", "c", "d"}
	for _, causes := range [][][]string{{{"a"}}, {{"d"}}, {{"b", "c"}}, {{"a"}, {"c"}}, {{"a", "d"}, {"b"}}, {all}} {
		found, innocent, err := culprits(all, func(moved []string) (bool, error) {
			return slices.ContainsFunc(causes, func(cause []string) bool { return len(without(cause, moved...)) == 0 }), nil
		})
		require.NoError(t, err)
		assert.ElementsMatch(t, causes, found)
		assert.ElementsMatch(t, without(all, slices.Concat(causes...)...), innocent)
	}

	found, _, err := culprits(all, func([]string) (bool, error) { return true, nil })
	require.NoError(t, err)
	assert.Empty(t, found, "a failure that needs no change has no culprit")

	_, _, err = culprits(all, func(moved []string) (bool, error) { return false, errors.New(strings.Join(moved, "")) })
	assert.EqualError(t, err, "bcd", "a run that cannot tell is not green")
}
