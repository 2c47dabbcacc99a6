// Package freqcaptest runs the real freqcap service inside a test, on a clock that the test drives.
// It needs no Redis and no Postgres.
package freqcaptest

import (
	"context"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/server"
)

// Service is a running freqcap, which stops when its test ends.
type Service struct {
	// URL is where it listens, on loopback.
	URL string
	// Key is an API key with the role admin.
	Key string
	// Client calls it with that key.
	Client *client.Client

	t      testing.TB
	server *server.Server

	mu       sync.Mutex
	now      time.Time
	released time.Time // zero while the clock stands still
}

// New starts a service with the policies of a YAML or JSON policy file, which may be empty. Its
// clock stands at noon UTC on Monday 4 January 2027.
func New(t testing.TB, policies string) *Service {
	t.Helper()
	return NewAt(t, time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC), policies)
}

// NewAt is New with a clock that stands at start.
func NewAt(t testing.TB, start time.Time, policies string) *Service {
	t.Helper()
	s := &Service{Key: admin.NewSecret(), t: t, now: start}
	// The long deadlines keep a busy machine from looking like an outage.
	config := server.Config{Data: t.TempDir(), AdminKey: s.Key, Clock: s.Now, Deadline: server.MaxDeadline}
	if policies != "" {
		config.Bootstrap = []byte(policies)
	}
	var err error
	s.server, err = server.New(config)
	s.check(err)
	t.Cleanup(func() { s.check(s.server.Close(context.Background())) })
	s.check(s.server.Start(t.Context()))
	web := httptest.NewServer(s.server.Handler)
	t.Cleanup(web.Close)
	s.URL = web.URL
	s.Client, err = client.New(client.Config{URL: s.URL, Key: s.Key, Timeout: time.Minute})
	s.check(err)
	return s
}

// Now returns the service's time.
func (s *Service) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released.IsZero() {
		return s.now
	}
	return s.now.Add(time.Since(s.released))
}

// Advance moves the clock forward. It fails the test if d is negative.
func (s *Service) Advance(d time.Duration) {
	s.t.Helper()
	if d < 0 {
		s.t.Fatalf("freqcaptest: the clock cannot go back by %v; choose an earlier start with NewAt", -d)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.now = s.now.Add(d)
}

// RunClock lets the clock run on at the pace of the real one, for code that sleeps or holds a lease.
func (s *Service) RunClock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released.IsZero() {
		s.released = time.Now()
	}
}

// Apply adds or changes the policies of a policy file. They are in force when it returns.
func (s *Service) Apply(policies string) {
	s.t.Helper()
	caller, _ := s.server.Catalog.Authenticate(s.Key)
	_, err := s.server.Admin.Apply(s.t.Context(), caller, []byte(policies), false, admin.Options{Reason: s.t.Name(), Force: true})
	s.check(err)
}

func (s *Service) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("freqcaptest: %v", err)
	}
}
