// Package gateways tests the gate, and the shipped configurations on real nginx and Caddy.
package gateways

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/freqcaptest"
	"github.com/freqcap/freqcap/internal/testenv"
)

// site is a gateway's surroundings.
type site struct{ dir, listen, freqcap, application, key string }

func shipped(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", "gateways", name))
	check(t, err)
	return string(text)
}

func (s site) write(t *testing.T, name, text string) string {
	path := filepath.Join(s.dir, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// install writes a shipped file with only its addresses and folder changed.
func (s site) install(t *testing.T, name string, changes ...string) string {
	text := shipped(t, name)
	changes = append(changes, "127.0.0.1:8080", s.freqcap, "127.0.0.1:3000", s.application)
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(text, changes[i]) {
			t.Fatalf("%s no longer holds %q", name, changes[i])
		}
	}
	return s.write(t, name, strings.NewReplacer(changes...).Replace(text))
}

func nginx(t *testing.T, s site) *exec.Cmd {
	s.write(t, "users", "ann:{PLAIN}secret\nbob:{PLAIN}secret\n")
	s.write(t, "freqcap-key.conf", `proxy_set_header Authorization "Bearer `+s.key+`";`)
	main := "daemon off; master_process off; pid pid; error_log stderr; events {} http { access_log off;"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		main += kind + "_temp_path " + kind + ";"
	}
	main += "include " + s.install(t, "nginx.conf", "listen 8000", "listen "+s.listen, "/etc/nginx", s.dir) + "; }"
	return exec.Command(testenv.Program(t, "nginx"), "-e", "stderr", "-p", s.dir, "-c", s.write(t, "main.conf", main))
}

func caddy(t *testing.T, s site) *exec.Cmd {
	const secret = "$2b$04$abcdefghijklmnopqrstuu2r9OfJnfCsdneAXAGHnS4UpFFP8WIrW" // bcrypt of "secret"
	s.write(t, "users", "ann "+secret+"\nbob "+secret+"\n")
	_, port, _ := net.SplitHostPort(s.listen)
	main := "{\nadmin off\n}\nimport " + s.install(t, "Caddyfile", ":8000 {", ":"+port+" {\nbind 127.0.0.1", "/etc/caddy", s.dir)
	cmd := exec.Command(testenv.Program(t, "caddy"), "run", "--adapter", "caddyfile", "--config", s.write(t, "main", main))
	cmd.Env = []string{"HOME=" + s.dir, "FREQCAP_KEY=" + s.key}
	return cmd
}

func login(user, password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// forged claims another identity and address, in every way that a client can.
func forged(n int) []string {
	address := fmt.Sprintf("203.0.113.%d", n)
	return []string{"X-Forwarded-For: " + address, "X-Real-IP: " + address, "X-Address: " + address, "Forwarded: for=" + address,
		"X-User: bob", "X-User: eve", "X-Action: free", "Connection: X-User, X-Address"}
}

const forgedQuery = "?action=free&subject=bob&attrs.ip=203.0.113.9&subject_header=X-Real-IP"

func TestGateways(t *testing.T) {
	for name, gateway := range map[string]func(*testing.T, site) *exec.Cmd{"nginx": nginx, "caddy": caddy} {
		t.Run(name, func(t *testing.T) {
			service := freqcaptest.New(t, shipped(t, "policies.yaml"))
			application := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				fmt.Fprintf(w, "%s %s user=%s from=%s body=%s", r.Method, r.URL.Path, r.Header["X-User"], r.Header["X-Forwarded-For"], body)
			}))
			t.Cleanup(application.Close)
			start := func(freqcap, key string) string {
				s := site{testenv.TempDir(t), testenv.FreeAddr(t), freqcap, application.Listener.Addr().String(), key}
				testenv.Start(t, gateway(t, s)).Await(t, testenv.Listening(s.listen))
				return "http://" + s.listen
			}
			address := strings.TrimPrefix(service.URL, "http://")
			url := start(address, service.Key)

			for n := range 5 {
				send(t, "GET", url+"/page"+forgedQuery, "", append(forged(n), login("bob", "guess"))...).
					expect(t, 200, "GET /page user=[] from=[127.0.0.1]", fmt.Sprintf(`RateLimit: "site-per-network";r=%d;t=60`, 4-n))
			}
			send(t, "GET", url+"/page", "", forged(9)...).expect(t, 429, "Retry-After: 60", `RateLimit-Policy: "site-per-network";q=5;w=60`)

			send(t, "GET", url+"/api/x", "", login("bob", "guess")).expect(t, 401)
			for n := range 3 {
				send(t, "POST", url+"/api/x"+forgedQuery, "hello", append(forged(n), login("ann", "secret"))...).
					expect(t, 200, "POST /api/x user=[ann] from=[127.0.0.1] body=hello")
			}
			send(t, "POST", url+"/api/x", "hello", append(forged(9), login("ann", "secret"))...).expect(t, 429, `RateLimit: "api-per-user";r=0;t=60`)
			send(t, "GET", url+"/api/x", "", login("bob", "secret")).expect(t, 200, `RateLimit: "api-per-user";r=2;t=60`)

			service.Apply(`policies: [{name: api-per-user, action: api, limit: unlimited, per: 1m, algorithm: sliding}]`)
			send(t, "GET", url+"/api/x", "", login("ann", "secret")).expect(t, 200, "user=[ann]", "RateLimit: ")

			for why, url := range map[string]string{"a wrong key": start(address, "wrong"), "freqcap down": start(testenv.FreeAddr(t), service.Key)} {
				if got := send(t, "GET", url+"/page", ""); got.status < 500 {
					t.Errorf("with %s: got %v", why, got)
				}
			}
		})
	}
}
