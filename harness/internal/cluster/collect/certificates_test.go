package collect

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

// signed gives a certificate and its CA. Both have the same common name, which OpenSSL takes for self-signed.
func signed(t *testing.T, dnsNames ...string) (string, []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	subject, until := pkix.Name{CommonName: "hook.shop.svc"}, time.Now().Add(time.Hour)
	ca := &x509.Certificate{Subject: subject, NotAfter: until, IsCA: true, BasicConstraintsValid: true}
	issue := func(template *x509.Certificate, key ed25519.PublicKey) []byte {
		der, err := x509.CreateCertificate(rand.Reader, template, ca, key, private)
		require.NoError(t, err)
		text, err := cert.EncodeCertificates(&x509.Certificate{Raw: der})
		require.NoError(t, err)
		return text
	}
	serving, _, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return string(issue(&x509.Certificate{Subject: subject, NotAfter: until, DNSNames: dnsNames}, serving)), issue(ca, public)
}

func TestCertificatesAreJudgedAsTheAPIServerDoes(t *testing.T) {
	const name = "hook.shop.svc"
	chain, ca := signed(t, name)
	nameless, otherCA := signed(t)
	assert.Empty(t, distrust(chain, ca, name))
	assert.Contains(t, distrust(chain, otherCA, name), "unknown authority")
	assert.Contains(t, distrust(chain, ca, "hook.other.svc"), "not hook.other.svc")
	assert.Contains(t, distrust(nameless, otherCA, name), "legacy Common Name")
	assert.Equal(t, "its caBundle holds no certificate", distrust(chain, nil, name))
	assert.Equal(t, "the TLS handshake gave no certificate", distrust("", ca, name))
}
