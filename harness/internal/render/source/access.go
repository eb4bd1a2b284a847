package source

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	"helm.sh/helm/v4/pkg/repo/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// access is the login and the certificates for a chart's server. The zero value is for any other URL.
type access struct {
	repo.Entry
	// server is the one that the login is for.
	server    *url.URL
	forCharts bool
	plainHTTP bool
}

func repositoriesFile() string {
	return cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
}

// helmRepositories lists what "helm repo add" has stored.
func helmRepositories() ([]*repo.Entry, error) {
	file, err := repo.LoadFile(repositoriesFile())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // a container's user may have no home
		return nil, nil
	} else if err != nil {
		// The library's message may quote a password.
		return nil, fmt.Errorf("%s is not a list of Helm repositories", repositoriesFile())
	}
	return slices.DeleteFunc(file.Repositories, func(entry *repo.Entry) bool { return entry == nil }), nil
}

// namedRepository gives nil if Helm has no repository of that name.
func namedRepository(name string) (*repo.Entry, error) {
	entries, err := helmRepositories()
	return (&repo.File{Repositories: entries}).Get(name), err
}

// accessTo takes the entry of Helm's whose URL is the longest start of u. A login in u, and the release's CA, win over it.
func accessTo(u *url.URL, h *scenario.Helm) (access, error) {
	entries, err := helmRepositories()
	a, longest := access{server: u, forCharts: true, plainHTTP: h.PlainHTTP}, -1
	for _, entry := range entries {
		known, err := url.Parse(entry.URL)
		if err != nil || !sameServer(known, u) {
			continue
		}
		folder := strings.TrimSuffix(known.Path, "/") + "/"
		if !strings.HasPrefix(u.Path+"/", folder) || len(folder) < longest || len(folder) == longest && entry.Username == "" {
			continue
		}
		a.Entry, longest = *entry, len(folder)
		a.takeLogin(known)
	}
	a.takeLogin(u)
	if h.CAFile.Value != "" {
		a.CAFile = Locate(h.CAFile)
	}
	return a, err
}

func (a *access) takeLogin(u *url.URL) {
	if u.User != nil {
		a.Username = u.User.Username()
		a.Password, _ = u.User.Password()
	}
}

func sameServer(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// logIn keeps to Helm's rule: an index may name charts on any server, and only the repository's own gets its login.
func (a access) logIn(request *http.Request) {
	if a.Username+a.Password != "" && request.URL.User == nil && (a.PassCredentialsAll || sameServer(a.server, request.URL)) {
		request.SetBasicAuth(a.Username, a.Password)
	}
}

func (a access) loginHint(request *http.Request) string {
	switch {
	case request.URL.User != nil || request.Header.Get("Authorization") != "":
		return "; the login was refused"
	case a.Username != "":
		return "; the repository's login goes to no other server without helm repo add --pass-credentials"
	case a.forCharts:
		return "; if it needs a login, store one with helm repo add --username"
	}
	return ""
}

func (a access) certificateHint(err error) string {
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown {
		return ""
	} else if a.forCharts {
		return "; name its CA in the release's caFile, or in $SSL_CERT_FILE"
	}
	return "; name its CA in $SSL_CERT_FILE"
}

// configureTLS adds the CA to the system's, since a private index may name charts on a public server.
func (a access) configureTLS(transport *http.Transport) error {
	config := cmp.Or(transport.TLSClientConfig, &tls.Config{})
	config.InsecureSkipVerify = config.InsecureSkipVerify || a.InsecureSkipTLSVerify
	if a.CAFile != "" {
		pem, err := readFile(a.CAFile)
		if err != nil {
			return fmt.Errorf("caFile: %w", err)
		}
		system, _ := x509.SystemCertPool() // a machine may have none
		config.RootCAs = cmp.Or(system, x509.NewCertPool())
		if !config.RootCAs.AppendCertsFromPEM(input.ToUTF8(pem)) {
			return fmt.Errorf("caFile: %s holds no PEM certificate", a.CAFile)
		}
	}
	if a.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return fmt.Errorf("the client certificate of repository %s: %w", a.Name, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	transport.TLSClientConfig = config
	return nil
}

func registryLoginsFile() string {
	return cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
}

// registryLogin takes that of the reference, or else Helm's, or else Docker's.
func (a access) registryLogin() (auth.CredentialFunc, error) {
	if a.Username != "" {
		return auth.StaticCredential(a.server.Host, auth.Credential{Username: a.Username, Password: a.Password}), nil
	}
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	stores := []credentials.Store{}
	if info, err := os.Stat(registryLoginsFile()); err == nil && info.Size() > 0 {
		helm, err := credentials.NewStore(registryLoginsFile(), options)
		if err != nil {
			return nil, err
		}
		stores = append(stores, helm)
	}
	if docker, err := credentials.NewStoreFromDocker(options); err == nil {
		stores = append(stores, docker)
	}
	return credentials.Credential(credentials.NewStoreWithFallbacks(credentials.NewMemoryStore(), stores...)), nil
}
