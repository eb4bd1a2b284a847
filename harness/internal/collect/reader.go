package collect

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// reader makes a series of calls, and stops at the first that fails.
type reader struct {
	client kubernetes.Interface
	err    error
}

func list[L any](
	ctx context.Context, r *reader, call func(context.Context, metav1.ListOptions) (*L, error), options metav1.ListOptions,
) *L {
	if r.err != nil {
		return new(L)
	}
	found, err := call(ctx, options)
	if err != nil {
		r.err = err
		return new(L)
	}
	return found
}

func getJSON[T any](ctx context.Context, r *reader, path string) (value T) {
	var data []byte
	if r.err == nil {
		result := r.client.Discovery().RESTClient().Get().RequestURI(path).
			SetHeader("Accept", "application/json").Do(ctx)
		data, _ = result.Raw() // its error lacks the server's own message
		r.err = result.Error()
	}
	if r.err == nil {
		r.err = json.Unmarshal(data, &value)
	}
	return value
}

var everything = metav1.ListOptions{}

// revision changes when an object's spec does, or when it is created anew.
func revision(object metav1.ObjectMeta) string {
	return fmt.Sprintf("%.8s/%d", object.UID, object.Generation)
}

// digest stands for a part of an object that is only compared.
func digest[T any](value T) string {
	data, _ := json.Marshal(value) // it came from the API
	return fmt.Sprintf("%.6x", sha256.Sum256(data))
}
