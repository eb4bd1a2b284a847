package check

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// pull is the time spent waiting for one repository.
type pull struct {
	repository string
	length     time.Duration
	// refusal is the last error, and recovered says that a fetch succeeded after it.
	refusal   string
	recovered bool
}

func (p pull) String() string {
	text := fmt.Sprintf("pulling %s took %s", p.repository, p.length.Round(time.Second))
	if p.recovered {
		text += " (at first " + p.refusal + ")"
	}
	return text
}

// pullsIn sums fetches up by repository, within a window. Fetches side by side count once.
// The kubelet's back-off after a refusal counts too, if the registry then served it.
func pullsIn(fetches []evidence.Fetch, window evidence.Window) (pulls []pull) {
	byRepository := map[string][]evidence.Fetch{}
	for _, f := range fetches {
		f.To = cmp.Or(f.To, window.To)
		if f.To.After(window.From) && !f.From.After(window.To) {
			byRepository[f.Repository] = append(byRepository[f.Repository], f)
		}
	}
	for _, repository := range slices.Sorted(maps.Keys(byRepository)) {
		p, counted := pull{repository: repository}, window.From
		var refusedAt time.Time
		for _, f := range byRepository[repository] {
			if f.Error != "" {
				p.refusal, p.recovered, refusedAt = string(f.Error), false, cmp.Or(refusedAt, f.From)
				continue
			}
			began := f.From
			if !f.Unanswered {
				began = cmp.Or(refusedAt, f.From)
				p.recovered, refusedAt = p.refusal != "", time.Time{}
			}
			from := slices.MaxFunc([]time.Time{counted, began}, time.Time.Compare)
			to := slices.MinFunc([]time.Time{f.To, window.To}, time.Time.Compare)
			if to.After(from) {
				p.length, counted = p.length+to.Sub(from), to
			}
		}
		pulls = append(pulls, p)
	}
	return pulls
}

func forNodes(fetches []evidence.Fetch) []evidence.Fetch {
	return slices.DeleteFunc(slices.Clone(fetches), func(f evidence.Fetch) bool { return !f.ForNode })
}

// longestPull is the one that the nodes waited longest for in a step.
func longestPull(run *evidence.Run, step evidence.Step) pull {
	pulls := append(pullsIn(forNodes(run.Pulls.Fetches), step.Window), pull{})
	return slices.MaxFunc(pulls, func(a, b pull) int { return cmp.Compare(a.length, b.length) })
}

// timePulling adds the repositories up, since a kubelet pulls one image at a time.
func timePulling(run *evidence.Run, step evidence.Step) (total time.Duration) {
	for _, p := range pullsIn(forNodes(run.Pulls.Fetches), step.Window) {
		total += p.length
	}
	return total
}

// timeOverLimit is the least by which an unavailable finding's object passed one of its limits.
func timeOverLimit(run *evidence.Run, step evidence.Step, f *finding.Finding) (least time.Duration) {
	consider := func(of evidence.Ref, outage time.Duration, limit *time.Duration) {
		if of.String() == f.Object && limit != nil && outage > *limit {
			least = min(cmp.Or(least, outage-*limit), outage-*limit)
		}
	}
	for _, o := range outagesOf(run, step) {
		consider(o.Of, o.Duration, o.Limit)
	}
	for i, a := range run.Availability {
		switch {
		case a.Request == nil:
		case f.Cause == finding.OverLimit:
			consider(a.Of, tallyOf(step.Settled, i, a).duration, a.Limit)
		case f.Cause == finding.OverLimitInDrain:
			consider(a.Of, tallyOf(step.Drained, i, a).duration, a.DrainLimit)
		}
	}
	return least
}

var tooLate = regexp.MustCompile(`timed out|deadline exceeded|DeadlineExceeded|BackoffLimitExceeded|failed calling webhook`)

// slowPullBehind gives a pull that may explain a finding: an outage, or something that gave up waiting and has
// recovered or ended since. What stays broken after the pull has ended is the upgrade's doing.
func slowPullBehind(run *evidence.Run, f *finding.Finding) (_ pull, found bool) {
	if len(run.Pulls.Fetches) == 0 || f.Step >= len(run.Steps) {
		return pull{}, false
	}
	step := run.Steps[f.Step]
	p := longestPull(run, step)
	switch {
	case f.Kind == finding.Unavailable && !slices.Contains([]string{finding.RequestsFail, finding.Route, finding.Backend}, f.Cause):
		return p, p.length >= timing.NoticeablePull && timePulling(run, step) >= timeOverLimit(run, step, f)
	case f.Kind == finding.UpgradeFailed:
		return p, p.length >= timing.SlowPull && tooLate.MatchString(f.Message+f.Quote)
	case f.Kind != finding.Unhealthy:
		return p, false
	case f.Cause == finding.Restarted, f.Cause == finding.Flapping, f.Cause == finding.Failed:
		return p, p.length >= timing.SlowPull
	}
	// The pull left a pod that is still starting less than half of the step.
	starting := f.Cause == finding.NotReady || f.Cause == finding.NotRolledOut
	return p, starting && p.length >= max(timing.SlowPull, step.Length()/2)
}

// tellOfPulls says how the images came, where that bears on the verdict or on the run's length.
func (l *ledger) tellOfPulls() {
	all := l.run.Pulls
	if all.Uncached != "" {
		l.note("the nodes pull images by themselves, without the image cache and this machine's logins: %s", all.Uncached)
	}
	for _, failure := range all.Undelivered {
		l.cannotTell("a node may have run a published image in place of the engine's: %s", failure)
	}
	for _, s := range all.Stale {
		l.note("the engine's %s was used, but that tag now names %s in its registry; remove the engine's to run that", s.Image, s.Published)
	}
	for _, u := range all.Unconfirmed {
		l.note("%s came from the image cache as %s, which an earlier run pulled: %s", u.Image, u.Digest, u.Error)
	}
	whole := evidence.Window{}
	for _, f := range all.Fetches {
		whole.To = slices.MaxFunc([]time.Time{whole.To, f.From, f.To}, time.Time.Compare)
	}
	failedAhead := func(f evidence.Fetch) bool { return !f.ForNode && f.Error != "" }
	for _, p := range pullsIn(slices.DeleteFunc(slices.Clone(all.Fetches), failedAhead), whole) {
		if p.length >= timing.SlowPull {
			l.note("%s", p)
		}
	}
	for _, p := range pullsIn(forNodes(all.Fetches), whole) {
		switch {
		case p.refusal == "":
		case l.errors != nil && l.anyPodLacks(p.repository):
			l.cannotTell("pulling %s failed: %s", p.repository, p.refusal)
		case !p.recovered:
			l.note("the image cache could not get %s, so the nodes asked for it by themselves: %s", p.repository, p.refusal)
		}
	}
}

// anyPodLacks goes by the kubelet's message, which quotes the image as the pod spells it.
func (l *ledger) anyPodLacks(repository string) bool {
	short := strings.TrimPrefix(strings.TrimPrefix(repository, "docker.io/"), "library/")
	lacks := func(pod evidence.Pod) bool {
		return health.LacksImage(pod) && strings.Contains(string(pod.Message), short)
	}
	for _, o := range l.run.Observations() {
		if slices.ContainsFunc(o.State.Pods, lacks) {
			return true
		}
	}
	return false
}
