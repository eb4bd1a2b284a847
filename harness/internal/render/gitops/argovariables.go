package gitops

import (
	"os"
	"strings"
)

// commitStandIn takes the place of the commit that Argo CD resolves a branch to, since the working tree has none.
var commitStandIn = "standin" + strings.Repeat("0", 33)

// expander gives a function that fills in Argo CD's build variables. Any other variable becomes empty.
func (app application) expander(s argoSource) func(string) string {
	revision := commitStandIn
	if s.Chart != "" || len(s.TargetRevision) == len(commitStandIn) {
		revision = s.TargetRevision
	}
	variables := map[string]string{
		"$":                                 "$",
		"ARGOCD_APP_NAME":                   app.release.name,
		"ARGOCD_APP_NAMESPACE":              app.release.namespace,
		"ARGOCD_APP_PROJECT_NAME":           app.project,
		"ARGOCD_APP_REVISION":               revision,
		"ARGOCD_APP_REVISION_SHORT":         revision[:min(7, len(revision))],
		"ARGOCD_APP_REVISION_SHORT_8":       revision[:min(8, len(revision))],
		"ARGOCD_APP_SOURCE_REPO_URL":        s.RepoURL,
		"ARGOCD_APP_SOURCE_PATH":            s.Path,
		"ARGOCD_APP_SOURCE_TARGET_REVISION": s.TargetRevision,
	}
	return func(text string) string {
		ref := valuesRef.FindString(text)
		if strings.HasPrefix(ref, "$ARGOCD_") {
			ref = ""
		}
		return ref + os.Expand(text[len(ref):], func(name string) string { return variables[name] })
	}
}
