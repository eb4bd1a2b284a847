package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/errdef"
	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// ociChart is a chart's repository in an OCI registry.
type ociChart struct {
	*Fetcher
	// url has no tag or digest.
	url    url.URL
	access access
	// tags are those that may satisfy a range.
	tags *regexp.Regexp
}

// pull takes oci://HOST/NAME[:TAG][@DIGEST]. The release's version wins over the tag, and may be a range or a digest.
func (f *Fetcher) pull(ctx context.Context, reference string, h *scenario.Helm) ([]byte, error) {
	u, err := parseURL(reference)
	if err != nil {
		return nil, err
	}
	tagged, digest, _ := strings.Cut(u.Path, "@")
	name, tag, _ := strings.Cut(tagged, ":")
	version, pinned, _ := strings.Cut(h.Version, "@")
	if strings.HasPrefix(version, "sha256:") {
		version, pinned = "", version
	}
	version, digest = cmp.Or(version, strings.ReplaceAll(tag, "_", "+")), cmp.Or(pinned, digest)
	c := ociChart{Fetcher: f, url: *u}
	c.url.Path, c.url.RawPath = strings.TrimSuffix(name, "/"), ""
	if c.access, err = accessTo(&c.url, h); err != nil {
		return nil, err
	}
	if c.tags, err = regexp.Compile(h.TagFilter); err != nil {
		return nil, fmt.Errorf("semverFilter: %w", err)
	}
	if digest != "" {
		return c.pinned(ctx, digest, version)
	}
	if isRange(version) {
		if version, err = c.newest(ctx, version); err != nil {
			return nil, err
		}
	}
	if file := c.archive(version); f.Mirror != "" || f.isMirrored(file.url) {
		return f.fetch(file)
	}
	if digest, err = c.resolve(ctx, version); err != nil {
		return nil, err
	}
	return f.fetch(c.byDigest(ctx, digest))
}

func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// isRange is false of an exact version, and of a tag such as "latest".
func isRange(version string) bool {
	_, err := semver.NewConstraint(cmp.Or(version, "*"))
	return err == nil && !isExact(version)
}

func (c ociChart) String() string { return Public(c.url.String()) }

func (c ociChart) name() string { return c.url.Host + c.url.Path }

func (c ociChart) withSuffix(suffix string) *url.URL {
	u := c.url
	u.Path += suffix
	return &u
}

// archive names a version, or a digest, as a mirror holds it.
func (c ociChart) archive(version string) *remoteFile {
	u := c.withSuffix("-" + strings.ReplaceAll(version, ":", "-") + ".tgz")
	return &remoteFile{url: u, access: c.access, check: checkArchive, final: true}
}

// pinned refuses a version that is not the digest's: an upgrade that moved only the version would change nothing.
func (c ociChart) pinned(ctx context.Context, digest, version string) ([]byte, error) {
	if !strings.HasPrefix(digest, "sha256:") || !sha256Digest.MatchString(digest) {
		return nil, fmt.Errorf("%s: a digest is sha256: and 64 hex digits, not %q", c, digest)
	}
	file := c.byDigest(ctx, digest)
	if tagged := c.archive(version); c.Mirror != "" && !c.isMirrored(file.url) && c.isMirrored(tagged.url) {
		c.warn("the mirror's %s %s stands in for %s, which it cannot be checked against", c, version, digest)
		file = tagged
	}
	archive, err := c.fetch(file)
	if err != nil || version == "" || !isExact(version) && !isRange(version) {
		return archive, err
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err == nil && !inRange(version, loaded.Metadata.Version) {
		err = fmt.Errorf("%s@%s is version %s, and not %s; change the digest too", c, digest, loaded.Metadata.Version, version)
	}
	return archive, err
}

func (c ociChart) byDigest(ctx context.Context, digest string) *remoteFile {
	file := c.archive(digest)
	file.get = func() (archive []byte, err error) {
		err = c.ask(ctx, "digest "+digest, func(_ context.Context, _ *remote.Repository, authorizer *auth.Client) error {
			options := []registry.ClientOption{registry.ClientOptAuthorizer(*authorizer), registry.ClientOptCredentialsFile(registryLoginsFile())}
			if c.access.plainHTTP {
				options = append(options, registry.ClientOptPlainHTTP())
			}
			client, err := registry.NewClient(options...)
			if err != nil {
				return err
			}
			pulled, err := client.Pull(c.name() + "@" + digest)
			if err == nil {
				archive = pulled.Chart.Data
			}
			return err
		})
		return archive, err
	}
	return file
}

// resolve asks on every run, since any tag may be pushed again.
func (c ociChart) resolve(ctx context.Context, version string) (string, error) {
	tag := strings.ReplaceAll(version, "+", "_")
	if (orasregistry.Reference{Reference: tag}).ValidateReferenceAsTag() != nil {
		return "", fmt.Errorf("%s: %q is not a version, a range or a tag", c, version)
	}
	file := &remoteFile{url: c.withSuffix(":" + tag), access: c.access, check: checkNotAPage}
	file.get = func() (digest []byte, err error) {
		err = c.ask(ctx, "version "+version, func(ctx context.Context, repository *remote.Repository, _ *auth.Client) error {
			manifest, err := repository.Resolve(ctx, tag)
			digest = []byte(manifest.Digest)
			return err
		})
		return digest, err
	}
	digest, err := c.throughCache(file)
	return string(digest), err
}

// newest gives the newest version in a range. If the mirror has one, the registry is not asked.
func (c ociChart) newest(ctx context.Context, wanted string) (string, error) {
	version, err := c.pick(c.mirroredVersions(), wanted)
	if err == nil {
		return version, nil
	} else if c.Mirror != "" {
		return "", c.notMirrored(&c.url, err)
	}
	versions, err := c.versions(ctx, wanted)
	if err != nil {
		return "", err
	}
	if version, err = c.pick(versions, wanted); err != nil {
		return "", fmt.Errorf("%s: %w", c, err)
	}
	return version, nil
}

func (c ociChart) pick(versions []string, wanted string) (string, error) {
	return pickVersion(slices.DeleteFunc(versions, func(version string) bool { return !c.tags.MatchString(version) }), wanted)
}

func (c ociChart) mirroredVersions() (versions []string) {
	stem := c.inMirror(&c.url)
	if stem == "" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Dir(stem)) // a folder that it lacks holds no version
	for _, entry := range entries {
		rest, isChart := strings.CutPrefix(entry.Name(), path.Base(c.url.Path)+"-")
		if version, isArchive := strings.CutSuffix(rest, ".tgz"); isChart && isArchive && isExact(version) {
			versions = append(versions, version)
		}
	}
	return versions
}

// versions lists the tags itself, since Helm's client drops those that start with "v", and Flux does not.
func (c ociChart) versions(ctx context.Context, wanted string) ([]string, error) {
	file := &remoteFile{url: c.withSuffix("/tags/list"), access: c.access, check: func([]byte) error { return nil }}
	file.get = func() (list []byte, err error) {
		err = c.ask(ctx, "tags", func(ctx context.Context, repository *remote.Repository, _ *auth.Client) error {
			tags, err := orasregistry.Tags(ctx, repository)
			list = []byte(strings.Join(tags, "\n"))
			return err
		})
		return list, err
	}
	list, err := c.throughCache(file)
	// A tag cannot hold a "+", so Helm pushes it as "_". A tag such as 20240101 is no version.
	versions := strings.Fields(strings.ReplaceAll(string(list), "_", "+"))
	return slices.DeleteFunc(versions, func(version string) bool { return version != wanted && !isExact(version) }), err
}

// ask makes calls to the registry, and tells a chart that is not there from a registry that failed. what is the thing asked for.
func (c ociChart) ask(ctx context.Context, what string, calls func(context.Context, *remote.Repository, *auth.Client) error) error {
	repository, err := remote.NewRepository(c.name())
	if err != nil {
		return fmt.Errorf("%s: %w", c, err)
	}
	login, err := c.access.registryLogin()
	if err != nil {
		return err
	}
	return c.withClient(ctx, c.access, func(ctx context.Context, client *http.Client) error {
		authorizer := &auth.Client{Client: client, Credential: login, Cache: auth.NewCache()}
		repository.Client, repository.PlainHTTP = authorizer, c.access.plainHTTP
		err := calls(ctx, repository, authorizer)
		hint, status := c.access.certificateHint(err), 0
		if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
			status = response.StatusCode
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, errdef.ErrNotFound) || status == http.StatusNotFound:
			return fmt.Errorf("%s has no %s", c, what)
		case errors.Is(err, auth.ErrBasicCredentialNotFound) || status == http.StatusUnauthorized || status == http.StatusForbidden:
			hint = "; check its name, and log in with helm registry login " + c.url.Host
		case errors.Is(err, http.ErrSchemeMismatch):
			hint = "; for a registry with no TLS, set plainHTTP"
		}
		return UnreachableError{fmt.Errorf("pulling %s: %w%s", c, cmp.Or(context.Cause(ctx), err), hint)}
	})
}
