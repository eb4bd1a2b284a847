package helm

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

const (
	childVariable = "REHEARSE_RENDERS_A_CHART"
	// repliesFile is the descriptor of the first of exec.Cmd.ExtraFiles.
	repliesFile = 3
	// outOfMemory is also in what Go prints when the system refuses it memory.
	outOfMemory = "out of memory"
)

// The child takes over in init and not in main, so that it works in tests and in any program that uses the Go API.
func init() {
	registerTypes()
	if os.Getenv(childVariable) == "" {
		return
	}
	log.SetOutput(io.Discard)
	debug.SetMaxStack(maxStack)
	debug.SetMemoryLimit(maxMemory / 2) // so that garbage does not count
	signal.Ignore(os.Interrupt)         // a terminal sends it to both, and it is for the parent to act on
	if err := serve(os.Stdin, os.NewFile(repliesFile, "replies"), func() { os.Exit(0) }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func watchMemory(done <-chan struct{}) {
	for again := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-done:
			return
		case <-again:
			checkMemory()
		}
	}
}

// checkMemory reads all that Go has ever taken from the system, so a peak between two readings counts too.
// It ends the child if that is past the limit.
func checkMemory() (taken uint64) {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	if taken = sample[0].Value.Uint64(); taken > maxMemory {
		fmt.Fprintln(os.Stderr, outOfMemory)
		os.Exit(1)
	}
	return taken
}

// serve renders charts. It calls orphaned when the input ends, so that an endless template cannot outlive its parent.
func serve(in io.Reader, out io.Writer, orphaned func()) error {
	p := parent{to: gob.NewEncoder(out), messages: make(chan message)}
	go func() {
		for from := gob.NewDecoder(in); ; {
			var next message
			if from.Decode(&next) != nil {
				orphaned()
				close(p.messages)
				return
			}
			p.messages <- next
		}
	}()
	for next := range p.messages {
		done := make(chan struct{})
		go watchMemory(done)
		files, err := next.Request.render(p)
		close(done)
		result := reply{Files: files, IsSpent: checkMemory() > maxMemory/4}
		if err != nil {
			result.Error = shorten(err.Error())
		}
		if err := p.to.Encode(result); err != nil {
			return err
		}
	}
	return nil
}

func (r request) render(p parent) (map[string]string, error) {
	files, err := r.Major.library().render(r, p)
	size := 0
	for _, text := range files {
		size += len(text)
	}
	if size > maxOutput {
		return nil, fmt.Errorf("chart %s: the output is past the limit of %d MiB", r.Chart.Name, maxOutput>>20)
	}
	return files, err
}

// shorten drops the middle of Helm's message for an include that includes itself, which repeats a thousand times.
func shorten(message string) string {
	const kept = 2000
	if len(message) <= 2*kept {
		return message
	}
	return strings.ToValidUTF8(message[:kept]+" ... "+message[len(message)-kept:], "")
}

// parent answers lookups.
type parent struct {
	to       *gob.Encoder
	messages chan message
}

// GetClientFor implements engine.ClientProvider. It is for the parent to ignore the namespace of a kind that has none.
func (p parent) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return client{parent: p, asked: Query{APIVersion: apiVersion, Kind: kind}}, true, nil
}

// client has only the calls that Helm's lookup makes.
type client struct {
	dynamic.ResourceInterface
	parent parent
	asked  Query
}

func (c client) Namespace(namespace string) dynamic.ResourceInterface {
	c.asked.Namespace = namespace
	return c
}

func (c client) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	c.asked.Name = name
	content, err := c.ask()
	return &unstructured.Unstructured{Object: content}, err
}

func (c client) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	content, err := c.ask()
	list := &unstructured.UnstructuredList{}
	list.SetUnstructuredContent(content)
	return list, err
}

func (c client) ask() (map[string]any, error) {
	if err := c.parent.to.Encode(reply{Lookup: &c.asked}); err != nil {
		return nil, err
	}
	given := (<-c.parent.messages).Answer
	switch {
	case given.NotFound:
		return nil, apierrors.NewNotFound(schema.GroupResource{}, c.asked.Name)
	case given.Error != "":
		return nil, errors.New(given.Error)
	}
	return unpack(given.Object).(map[string]any), nil
}
