package imagecache

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// logins is a keychain of the host's. The library's own reads Podman's files only if Docker has none.
type logins struct {
	files []loginFile

	mu sync.Mutex
	// outcomes says, by repository, what the search for its login came to.
	outcomes map[string]string
}

type loginFile struct {
	path string
	// podman's may hold a login for one namespace of a registry.
	podman bool
}

func newLogins(podmanFirst bool) *logins {
	runtime := filepath.Join("/run/containers", strconv.Itoa(os.Getuid()))
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		runtime = filepath.Join(dir, "containers")
	}
	docker := []loginFile{{path: filepath.Join(dockerConfigDir(), "config.json")}}
	podman := []loginFile{
		{cmp.Or(os.Getenv("REGISTRY_AUTH_FILE"), filepath.Join(runtime, "auth.json")), true},
		{filepath.Join(inUserConfig("containers"), "auth.json"), true},
	}
	files := slices.Concat(docker, podman)
	if podmanFirst {
		files = slices.Concat(podman, docker)
	}
	return &logins{files: files, outcomes: map[string]string{}}
}

func home() string { return cmp.Or(os.Getenv("HOME"), "/") }

func dockerConfigDir() string {
	return cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home(), ".docker"))
}

// inUserConfig is under ~/.config on macOS too.
func inUserConfig(folder string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home(), ".config")), folder)
}

// Resolve is there for authn.Keychain. The library calls ResolveContext.
func (l *logins) Resolve(repository authn.Resource) (authn.Authenticator, error) {
	return l.ResolveContext(context.Background(), repository)
}

// ResolveContext goes on past a broken file or helper, since a public image needs no login.
func (l *logins) ResolveContext(ctx context.Context, repository authn.Resource) (authn.Authenticator, error) {
	found, outcome := authn.Anonymous, "neither Docker nor Podman has a login for it"
	for _, file := range l.files {
		login, err := file.lookUp(ctx, repository)
		if err != nil { // its text may quote the login
			outcome = fmt.Sprintf("no login could be read from %s, or from its credential helper", file.path)
		}
		if login != auth.EmptyCredential {
			found = authn.FromConfig(authn.AuthConfig{
				Username: login.Username, Password: login.Password,
				IdentityToken: login.RefreshToken, RegistryToken: login.AccessToken,
			})
			outcome = "the login came from " + file.path
			break
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.outcomes[repository.String()] = outcome
	return found, nil
}

func (l *logins) describe(repository name.Repository) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.outcomes[repository.String()]
}

func (f loginFile) lookUp(ctx context.Context, repository authn.Resource) (auth.Credential, error) {
	store, err := credentials.NewStore(f.path, credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, err
	}
	for _, key := range f.keys(repository) {
		login, err := store.Get(ctx, key)
		if login != auth.EmptyCredential || err != nil {
			return login, err
		}
	}
	return auth.EmptyCredential, nil
}

// keys lists the names that a repository's login may be under, the most exact first.
func (f loginFile) keys(repository authn.Resource) (keys []string) {
	host := repository.RegistryStr()
	within := strings.TrimPrefix(repository.String(), host+"/")
	isDockerHub := host == name.DefaultRegistry
	if isDockerHub {
		host = "docker.io"
	}
	for ; f.podman && within != "."; within = path.Dir(within) {
		keys = append(keys, host+"/"+within)
	}
	switch {
	case !isDockerHub:
		return append(keys, host)
	case f.podman:
		return append(keys, host, authn.DefaultAuthKey)
	}
	return []string{authn.DefaultAuthKey, name.DefaultRegistry, host}
}
