package access

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const rootKey = "the-admin-key-of-the-tests"

// logBook keeps everything that is logged, at every level.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logBook) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// site is a running service that holds one of everything, all of it about the policy "guarded".
type site struct {
	*server.Server
	t         *testing.T
	url, grpc string
	log       logBook
	// made holds the values of a route's RUN, BACKTEST and RECEIVER, as a Replacer takes them.
	made    []string
	secrets []string
}

func start(t *testing.T) *site {
	s := &site{t: t, grpc: testenv.FreeAddr(t), secrets: []string{rootKey}}
	var err error
	s.Server, err = server.New(server.Config{Data: t.TempDir(), AdminKey: rootKey, Bootstrap: []byte(file), Deadline: server.MaxDeadline, Log: s.log.logger()})
	if err != nil {
		t.Fatal(err)
	}
	ready, stopped := make(chan string), make(chan error)
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		stopped <- s.Serve(ctx, server.Listen{Address: "127.0.0.1:0", GRPC: s.grpc}, func(url string) { ready <- url })
	}()
	select {
	case s.url = <-ready:
	case err := <-stopped:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
		s.holdsNoSecret("the log", s.log.String())
	})
	s.fill()
	return s
}

func (s *site) fill() {
	receiver := httptest.NewServer(http.NotFoundHandler())
	s.t.Cleanup(receiver.Close)
	const token = "the-token-in-the-webhook-url"
	hook := s.must("POST /v1/webhooks", fmt.Sprintf(`{"name": "hook", "url": "%s/%s"}`, receiver.URL, token))
	s.secrets = append(s.secrets, token, field(hook, "secret"))
	s.newKey("classified-1", "caller", "")
	s.newKey("classified-2", "caller", "")
	s.must("POST /v1/consume", `{"action": "guarded_action", "subject": "u2", "attrs": {"note": "classified"}}`)
	s.must("POST /v1/overrides", override)
	s.must("POST /v1/bans", ban)
	s.must("POST /v1/consume", `{"action": "guarded_action", "subject": "u2"}`)
	if err := s.Flush(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
	s.made = []string{"RECEIVER", receiver.URL + "/" + token,
		"RUN", field(s.must("POST /v1/audits/hygiene/runs", ""), "id"), "BACKTEST", field(s.must("POST /v1/backtests", file), "id")}
}

func (s *site) newKey(name, role, actions string) string {
	secret := field(s.must("POST /v1/keys", fmt.Sprintf(`{"name": %q, "role": %q, "actions": [%s]}`, name, role, actions)), "secret")
	s.secrets = append(s.secrets, secret)
	return secret
}

// field returns the first value of this name in some JSON, or "".
func field(text, name string) string {
	match := regexp.MustCompile(`"` + name + `":"?([^",}]+)|$`).FindStringSubmatch(text)
	return match[1]
}

func (s *site) holdsNoSecret(what, text string) {
	for _, secret := range s.secrets {
		if strings.Contains(text, secret) {
			s.t.Errorf("%s holds the secret %s", what, secret)
		}
	}
}

// visitor is whoever makes a call. Either field may be empty.
type visitor struct{ secret, cookie string }

// send makes a call such as "GET /keys", and follows no redirect.
func (s *site) send(v visitor, call, body string) (status int, header http.Header, text string) {
	method, path, _ := strings.Cut(call, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Cookie", v.cookie)
	if v.secret != "" {
		r.Header.Set("Authorization", "Bearer "+v.secret)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(answer)
}

// must makes a call with the first admin's key.
func (s *site) must(call, body string) string {
	status, _, text := s.send(visitor{secret: rootKey}, call, body)
	if status != http.StatusOK {
		s.t.Fatalf("%s: %d %s", call, status, text)
	}
	return text
}

// signIn returns a visitor with this key and, if the console admits it, a session.
func (s *site) signIn(secret string) visitor {
	_, header, _ := s.send(visitor{}, "POST /sign-in", "key="+secret)
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	if _, token, found := strings.Cut(cookie, "="); found {
		s.secrets = append(s.secrets, token)
	}
	return visitor{secret, cookie}
}
