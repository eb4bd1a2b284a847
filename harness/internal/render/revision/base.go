package revision

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Base gives the revision to compare the working tree with, and a note for the user if there is more to say.
// If HEAD is only behind the given one, that is their merge base: the newer commits are not undone by a merge.
func (r Repository) Base(ctx context.Context, given string) (revision, note string) {
	commit, err := r.commit(ctx, given)
	if err != nil || r.isAncestor(ctx, commit, "HEAD") || strings.HasSuffix(given, asGiven) {
		return given, "" // a missing revision is reported when it is copied
	}
	common, err := r.git(ctx, nil, "merge-base", commit, "HEAD")
	switch {
	case err != nil && r.isShallow(ctx):
		return given, "this clone is shallow, so it is not known whether HEAD is behind " + given +
			"; if it is, the upgrade also undoes the newer commits"
	case err != nil || !r.isMergeTarget(ctx, given, commit):
		return given, given + " is not an ancestor of HEAD, and is used as it is given"
	}
	common = common[:12]
	return common, fmt.Sprintf("HEAD is behind %s, so the old side is their merge base, %s; to use %[1]s itself, give %[1]s%[3]s",
		given, common, asGiven)
}

// asGiven is Git's own suffix for "the commit that this names".
const asGiven = "^{}"

// isMergeTarget tells a branch, or a commit of the default branch, from a release.
func (r Repository) isMergeTarget(ctx context.Context, given, commit string) bool {
	ref, _ := r.git(ctx, nil, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", given) // a commit has none
	if ref != "" {
		return !strings.HasPrefix(ref, "refs/tags/")
	}
	return slices.ContainsFunc([]string{"origin/HEAD", "origin/main", "origin/master", "main", "master"}, func(branch string) bool {
		return r.isAncestor(ctx, commit, branch)
	})
}

func (r Repository) isAncestor(ctx context.Context, ancestor, of string) bool {
	_, err := r.git(ctx, nil, "merge-base", "--is-ancestor", ancestor, of)
	return err == nil
}

func (r Repository) isShallow(ctx context.Context) bool {
	shallow, _ := r.git(ctx, nil, "rev-parse", "--is-shallow-repository") // it only chooses the advice
	return shallow == "true"
}

func (r Repository) missing(ctx context.Context, revision string) error {
	if r.isShallow(ctx) {
		return fmt.Errorf("this clone is shallow, and lacks the revision %q; fetch it with git fetch --unshallow origin "+
			"'+refs/heads/*:refs/remotes/origin/*', or give actions/checkout fetch-depth: 0", revision)
	}
	if _, err := r.commit(ctx, "origin/"+revision); err == nil {
		return fmt.Errorf("the repository has no revision %q; did you mean %q?", revision, "origin/"+revision)
	}
	return fmt.Errorf("the repository has no revision %q; check its name, or git fetch it", revision)
}
