package collect

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"
)

// reader makes a series of calls, and stops at the first that fails.
type reader struct {
	client kubernetes.Interface
	err    error
}

// listPointer is a pointer to a list, such as *corev1.PodList.
type listPointer[L any] interface {
	*L
	runtime.Object
	metav1.ListInterface
}

type listCall[P any] = func(context.Context, metav1.ListOptions) (P, error)

// listInPages spares the API server of a large cluster from holding a whole list in memory.
func listInPages[L any, P listPointer[L]](ctx context.Context, call listCall[P], options metav1.ListOptions) (P, error) {
	whole := P(new(L))
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := call(ctx, options)
		if err == nil {
			whole.SetResourceVersion(page.GetResourceVersion())
		}
		return page, err
	})
	pages.PageSize = pageSize
	joined, _, err := pages.List(ctx, options)
	if err != nil {
		return nil, err
	}
	if onlyPage, ok := joined.(P); ok {
		return onlyPage, nil
	}
	items, err := meta.ExtractList(joined)
	if err != nil {
		return nil, err
	}
	return whole, meta.SetList(whole, items)
}

func list[L any, P listPointer[L]](ctx context.Context, r *reader, call listCall[P], options metav1.ListOptions) P {
	if r.err != nil {
		return new(L)
	}
	found, err := listInPages(ctx, call, options)
	if err == nil {
		err = dropExercises(found)
	}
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
