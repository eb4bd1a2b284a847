package observe

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// Conceal hides a value wherever it may later show.
func (o *Observer) Conceal(value []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.scrubber.Learn(value)
}

// learnSecrets reads the Secrets only so that their data can be kept out of the evidence.
func (o *Observer) learnSecrets(ctx context.Context) error {
	secrets, err := o.patient.CoreV1().Secrets("").List(ctx, metav1.ListOptions{FieldSelector: "type!=helm.sh/release.v1"})
	if err != nil {
		return fmt.Errorf("reading Secrets, to keep them out of the report: %w", err)
	}
	for _, secret := range secrets.Items {
		for key, value := range secret.Data {
			// These name things, and hiding them would hide those names everywhere.
			public := secret.Type == corev1.SecretTypeServiceAccountToken && key == corev1.ServiceAccountNamespaceKey ||
				secret.Type == corev1.SecretTypeBootstrapToken && key != "token-secret"
			if !public {
				o.Conceal(value)
			}
		}
	}
	return nil
}

// Scrub hides secrets in a text.
func (o *Observer) Scrub(text string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.scrubber.Text(text)
}

// ScrubRun hides secrets in all the quoted text of a run.
func (o *Observer) ScrubRun(run *evidence.Run) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.scrubber.Run(run)
}

// Save writes the audit extract, the logs of troubled and replaced pods, and the Events, if the cluster still answers.
func (o *Observer) Save(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	files := map[string]string{}
	if events, err := o.quick.CoreV1().Events("").List(ctx, everything); err == nil && o.learnSecrets(ctx) == nil {
		files["events.txt"] = formatEvents(events.Items)
	}
	o.mu.Lock()
	files["audit.jsonl"] = string(bytes.Join(append(slices.Clip(o.extract), nil), []byte("\n")))
	for _, record := range o.pods {
		for _, log := range record.logs {
			if len(log.tail) > 0 && (record.troubled || !record.Live()) {
				files[filepath.Join("logs", log.file)] = strings.Join(log.tail, "\n") + "\n"
			}
		}
	}
	o.mu.Unlock()
	failures := []error{os.MkdirAll(filepath.Join(dir, "logs"), 0o755)}
	for name, text := range files {
		failures = append(failures, report.WriteFile(filepath.Join(dir, name), []byte(o.Scrub(text))))
	}
	return cmp.Or(failures...)
}

func formatEvents(events []corev1.Event) string {
	var lines []string
	for _, e := range events {
		about := evidence.Ref{Kind: e.InvolvedObject.Kind, Namespace: e.InvolvedObject.Namespace, Name: e.InvolvedObject.Name}
		lines = append(lines, fmt.Sprintf("%s %s %s %s (x%d): %s\n", eventTime(e).UTC().Format(time.RFC3339), e.Type, e.Reason, about, max(1, e.Count), strings.TrimSpace(e.Message)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func eventTime(e corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time)
}
