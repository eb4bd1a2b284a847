package collect

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodThatBacksOffKeepsTheRegistrysLastAnswer(t *testing.T) {
	event := func(message string, second int64) corev1.Event {
		return corev1.Event{
			Message: message, LastTimestamp: metav1.NewTime(time.Unix(second, 0)),
			InvolvedObject: corev1.ObjectReference{UID: "pod"},
		}
	}
	const last = `Failed to pull image "app:2": 429 Too Many Requests`
	refusals := pullRefusals([]corev1.Event{
		event(last, 2), event(`Failed to pull image "app:2": 503`, 1), event("Error: ImagePullBackOff", 3),
	})
	assert.Equal(t, last, refusals["pod"].Message)
}
