package collect

import (
	"crypto/x509"

	"k8s.io/client-go/util/cert"
)

// distrust says why the API server would refuse a webhook's certificates, or nothing if it would accept them.
// It uses Go's rules, as the API server does. OpenSSL's differ both ways.
func distrust(chain string, caBundle []byte, name string) string {
	shown, err := cert.ParseCertsPEM([]byte(chain))
	if err != nil {
		return "the TLS handshake gave no certificate"
	}
	options := x509.VerifyOptions{DNSName: name, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	if !options.Roots.AppendCertsFromPEM(caBundle) {
		return "its caBundle holds no certificate"
	}
	for _, intermediate := range shown[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := shown[0].Verify(options); err != nil {
		return err.Error()
	}
	return ""
}
