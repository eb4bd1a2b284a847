package collect

import (
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// AnswerOf records the outcome of a call that has just returned.
func AnswerOf(err error) evidence.Answer {
	if err == nil {
		return evidence.Answer{At: time.Now(), Code: http.StatusOK}
	}
	answer := evidence.Answer{At: time.Now(), Message: evidence.UnscrubbedText(err.Error())}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return answer
	}
	answer.Code = status.ErrStatus.Code
	// Only the cause tells one refusal by a budget from another. An invalid object's message has its causes already.
	if details := status.ErrStatus.Details; details != nil && answer.Code < http.StatusInternalServerError && !apierrors.IsInvalid(err) {
		for _, cause := range details.Causes {
			answer.Causes = append(answer.Causes, string(cause.Type))
			answer.Message += evidence.UnscrubbedText(" " + cause.Message)
		}
	}
	return answer
}
