package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

// recorder keeps a run's folder of evidence. Nothing is written there without being scrubbed.
type recorder struct {
	run *evidence.Run
	dir string
	// earlier holds the logs of the pods that did not start in an earlier cluster of the run.
	earlier map[string]string
}

// clear removes an earlier run's evidence, and nothing else that may share its folder.
func (r *recorder) clear() error {
	if err := outdir.RemoveEvidence(r.dir); err != nil {
		return err
	}
	return r.write()
}

// save writes all that has been gathered so far.
func (r *recorder) save(ctx context.Context, s *session) error {
	files, unreadSecrets := s.observer.Files(ctx)
	maps.Copy(files, r.earlier)
	for name, output := range s.tools.Outputs {
		// kubeadm prints no Secret, and its output is what explains an API server that is down.
		if unreadSecrets == nil || strings.HasSuffix(name, "-kubeadm.log") {
			files[name] = output.String()
		}
	}
	if unreadSecrets != nil {
		step := &r.run.Steps[len(r.run.Steps)-1]
		files[fmt.Sprintf("step-%d-logs-not-saved.log", step.Index)] = unreadSecrets.Error() + "\n"
		if step.Settled == nil { // an observation reads the Secrets too
			collect.WithholdQuotes(step)
		}
	}
	s.observer.Complete(r.run)
	failures := []error{r.write(), os.MkdirAll(filepath.Join(r.dir, "logs"), 0o755)}
	for name, text := range files {
		hide := secret.HideQuoted
		if filepath.Ext(name) == ".jsonl" {
			hide = secret.HideInAuditLog
		}
		failures = append(failures, outdir.WriteFile(filepath.Join(r.dir, name), []byte(hide(text))))
	}
	if r.run.Access != nil {
		failures = append(failures, outdir.WriteJSON(filepath.Join(r.dir, evidence.AccessFile), r.run.Access))
	}
	return cmp.Or(failures...)
}

// write scrubs the run, and saves it.
func (r *recorder) write() error {
	r.run.Scrub()
	if err := outdir.WriteJSON(filepath.Join(r.dir, evidence.File), r.run); err != nil {
		return fmt.Errorf("saving the evidence: %w", err)
	}
	return nil
}

// scrubbedProgress is for CI, which keeps what a job prints.
type scrubbedProgress struct{ to Progress }

func (p scrubbedProgress) Doing(scenario, text string) { p.to.Doing(scenario, secret.HideQuoted(text)) }

func (p scrubbedProgress) Done(scenario, text string) { p.to.Done(scenario, secret.HideQuoted(text)) }
