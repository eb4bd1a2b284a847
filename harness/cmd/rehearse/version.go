package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// released is set by a release's build.
var released string

// version is the release's, or else what Go recorded of the checkout, with the libraries that do the work.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	text := fmt.Sprintf("%s %s/%s", cmp.Or(released, info.Main.Version, "(devel)"), runtime.GOOS, runtime.GOARCH)
	for _, dep := range info.Deps {
		if dep.Path == "sigs.k8s.io/kind" {
			text += ", kind " + dep.Version
		} else if strings.HasPrefix(dep.Path, "helm.sh/helm/") {
			text += ", Helm " + dep.Version
		}
	}
	return text
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  rehearse version",
		Args:    cobra.NoArgs,
		Run:     func(cmd *cobra.Command, _ []string) { cmd.Println("rehearse " + version()) },
	}
}
