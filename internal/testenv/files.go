package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Root returns the root of the repository, from either of its modules.
func Root(t TB) string {
	t.Helper()
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/freqcap/freqcap").CombinedOutput()
	if err != nil {
		t.Fatalf("finding freqcap's source from the working directory: %v\n%s", err, out)
	}
	return strings.TrimSpace(string(out))
}

// Binary returns the path of the freqcap command, which it builds once for all
// the tests of this binary.
func Binary(t TB) string {
	t.Helper()
	lasting.Lock()
	defer lasting.Unlock()
	if lasting.binary == "" {
		path := filepath.Join(TempDir(untilExit{t}), "freqcap")
		build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/freqcap")
		build.Dir = Root(t)
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("building freqcap: %v\n%s", err, out)
		}
		lasting.binary = path
	}
	return lasting.binary
}

// Shared returns the path of a file in the folder "shared" beside the
// repository, where data that is not ours to publish may be kept, and whether
// that file exists.
func Shared(t TB, relpath string) (string, bool) {
	t.Helper()
	path := filepath.Join(Root(t), "..", "shared", relpath)
	_, err := os.Stat(path)
	return path, err == nil
}

// Cert is a self-signed certificate for servers and clients.
type Cert struct {
	CertFile string // PEM; it is also its own authority
	KeyFile  string // PEM
	pool     *x509.CertPool
}

// Certificate makes a certificate for 127.0.0.1 and localhost, valid for a day.
func Certificate(t TB) Cert {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "freqcap test"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:              []string{"localhost"},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)

	dir := TempDir(t)
	c := Cert{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem"), pool: x509.NewCertPool()}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	c.pool.AppendCertsFromPEM(certPEM)
	check(t, os.WriteFile(c.CertFile, certPEM, 0o600))
	check(t, os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	return c
}

// ClientConfig returns TLS settings that trust this certificate alone.
func (c Cert) ClientConfig() *tls.Config { return &tls.Config{RootCAs: c.pool} }
