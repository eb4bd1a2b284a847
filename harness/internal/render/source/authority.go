package source

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Authority is one scenario's certificate authority. Its key is never written anywhere.
type Authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
	// issued keeps a certificate the same from one version to the next, so that it does not pass for an upgrade.
	issued map[string]keyPair
	// named holds the NAMESPACE/NAME of each Certificate that it has served.
	named map[string]bool
}

type keyPair struct{ cert, key []byte }

// NewAuthority makes a key, and signs its own certificate.
func NewAuthority() (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// An engine's virtual machine may run behind our clock.
	root, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "rehearse", NotBefore: time.Now().Add(-24 * time.Hour)}, key)
	return &Authority{root, key, map[string]keyPair{}, map[string]bool{}}, err
}

// Fork serves another rendering of the same scenario, with the same certificates.
func (a *Authority) Fork() *Authority {
	return &Authority{a.cert, a.key, maps.Clone(a.issued), map[string]bool{}}
}

func encodeCert(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}

func (a *Authority) bundle() []byte { return encodeCert(a.cert.Raw) }

func (a *Authority) issue(commonName string, hosts []string) (keyPair, error) {
	id := fmt.Sprint(commonName, hosts)
	if pair, ok := a.issued[id]; ok {
		return pair, nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, NotBefore: a.cert.NotBefore, NotAfter: a.cert.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return keyPair{}, err
	}
	private, err := keyutil.MarshalPrivateKeyToPEM(key)
	a.issued[id] = keyPair{encodeCert(signed), private}
	return a.issued[id], err
}
