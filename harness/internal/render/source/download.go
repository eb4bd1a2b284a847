package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const (
	downloadTimeout = 2 * time.Minute
	retries         = 4
	firstRetry      = 500 * time.Millisecond
	// longestRetry caps a server's Retry-After, so that every retry fits in downloadTimeout.
	longestRetry = 20 * time.Second
)

// overHTTP describes the file at a URL.
func (f *Fetcher) overHTTP(ctx context.Context, u *url.URL, a access, check func([]byte) error) *remoteFile {
	file := &remoteFile{url: u, access: a, check: check, final: namesRelease(u)}
	file.get = func() (data []byte, err error) {
		err = f.withClient(ctx, a, func(ctx context.Context, client *http.Client) error {
			data, file.mayBeCut, err = download(ctx, client, u, a)
			return err
		})
		return data, err
	}
	return file
}

func download(ctx context.Context, client *http.Client, u *url.URL, a access) (data []byte, mayBeCut bool, err error) {
	describe := func(err error) error {
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err
		}
		return fmt.Errorf("downloading %s: %w%s", Public(u.String()), cmp.Or(context.Cause(ctx), err), a.certificateHint(err))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, false, describe(err)
	}
	a.logIn(request)
	response, err := client.Do(request)
	if err != nil {
		return nil, false, UnreachableError{describe(err)}
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound, http.StatusGone:
		return nil, false, describe(errors.New(response.Status))
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, false, UnreachableError{describe(errors.New(response.Status + a.loginHint(request)))}
	default:
		return nil, false, UnreachableError{describe(errors.New(response.Status))}
	}
	data, err = io.ReadAll(response.Body)
	endsWithConnection := response.ProtoMajor == 1 && response.ContentLength < 0 && response.TransferEncoding == nil
	return data, endsWithConnection && !response.Uncompressed, err
}

// withClient gives use a client that tries again after a 408, a 429, a 5xx and a cut connection, within downloadTimeout.
func (f *Fetcher) withClient(ctx context.Context, a access, use func(context.Context, *http.Client) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, downloadTimeout, fmt.Errorf("not finished after %s", downloadTimeout))
	defer cancel()
	transport := http.DefaultTransport
	if standard, ok := transport.(*http.Transport); ok { // a Go program may have put its own there
		own := standard.Clone()
		defer own.CloseIdleConnections()
		if err := a.configureTLS(own); err != nil {
			return err
		}
		// Some servers label a .tgz as gzip-encoded, and the client would unpack it.
		own.DisableCompression = a.forCharts
		transport = own
	}
	policy := &retry.GenericPolicy{
		Retryable: isWorthRetrying, MaxRetry: retries, MaxWait: longestRetry,
		Backoff: retry.ExponentialBackoff(cmp.Or(f.firstRetry, firstRetry), 2, 0.1),
	}
	retrying := &retry.Transport{Base: wholeBodies{transport}, Policy: func() retry.Policy { return policy }}
	return use(ctx, &http.Client{Transport: withContext{ctx, retrying}})
}

// isWorthRetrying leaves out a server that cannot be reached at all, so that a machine with no network soon has its cached copy.
func isWorthRetrying(response *http.Response, err error) (bool, error) {
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return false, err
	}
	if errors.Is(err, io.EOF) {
		return true, nil
	}
	return retry.DefaultPredicate(response, err)
}

// wholeBodies reads each answer to its end and within the limit, so that a cut one is an error that can be retried.
type wholeBodies struct{ next http.RoundTripper }

func (w wholeBodies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := input.ReadAll(response.Body, maxSourceBytes)
	if err != nil {
		return nil, err
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(data))
	return &whole, nil
}

// withContext gives a context to Helm's registry client, which takes none.
type withContext struct {
	ctx  context.Context
	next http.RoundTripper
}

func (w withContext) RoundTrip(request *http.Request) (*http.Response, error) {
	return w.next.RoundTrip(request.WithContext(w.ctx))
}
