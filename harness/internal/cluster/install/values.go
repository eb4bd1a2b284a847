package install

import "slices"

// WithSameValues gives those of the components whose last change was a chart's upgrade with its values unchanged.
func (in *Installer) WithSameValues(components []string) []string {
	return slices.DeleteFunc(slices.Clone(components), func(name string) bool { return !in.installed[name].sameValues })
}
