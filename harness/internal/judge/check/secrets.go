package check

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

var credentialName = regexp.MustCompile(`(?i)pass|secret|token|key|cookie|salt`)

// changedSecrets finds the values that a step changed though nothing asked it to.
func changedSecrets(m *moment) {
	if !m.now.taken {
		return
	}
	m.covered(len(m.now.Secrets), "values of Secrets")
	type key struct {
		evidence.Ref
		key string
	}
	before := map[key]evidence.Secret{}
	for _, s := range m.before.Secrets {
		before[key{s.Ref, s.Key}] = s
	}
	for _, s := range m.now.Secrets {
		old, existed := before[key{s.Ref, s.Key}]
		if !existed || old.Digest == s.Digest || !m.changedUnasked(s) {
			continue
		}
		f := m.about(finding.Lost, s.Ref, finding.SecretChanged, s.Key)
		f.Cause, f.Status = finding.SecretChanged, finding.Warning
		f.Message = fmt.Sprintf("%s: the value of %s changed, though its inputs did not", s.Ref, s.Key)
		f.Quote = fmt.Sprintf("its keyed hash was %s, and is %s", old.Digest, s.Digest)
		readers := m.readersOf(s)
		// A node's agent keeps state and not data, and a certificate is meant to be renewed.
		keepsData := func(pod evidence.Pod) bool { return pod.Storage && pod.Workload.Kind != "DaemonSet" }
		if i := slices.IndexFunc(readers, keepsData); i >= 0 && s.Shape != evidence.PEM && !m.run.External {
			f.Status = ""
			f.Message += fmt.Sprintf("; %s reads it, and keeps data that may need the old one", readers[i].Workload)
		}
		m.report(f)
		for _, pod := range readers {
			m.addHarm(pod.Workload, f)
		}
	}
}

func (m *moment) changedUnasked(s evidence.Secret) bool {
	isCredential := s.Shape == evidence.Token && credentialName.MatchString(s.Key)
	switch {
	case m.step.Action == evidence.Command: // what it meant to change is not known
		return false
	case s.Source == evidence.Drawn:
		return true
	case s.Source == evidence.Written:
		return false
	}
	// Charts and operators also keep configuration in Secrets, which a new version changes as a matter of course.
	return isCredential
}

func (m *moment) readersOf(s evidence.Secret) (pods []evidence.Pod) {
	for _, pod := range m.seen.State.Pods {
		reads := slices.Contains(pod.Secrets, s.Name) || slices.Contains(pod.Secrets, s.Name+"/"+s.Key)
		if reads && pod.Namespace == s.Namespace && pod.Live() {
			pods = append(pods, pod)
		}
	}
	return pods
}
