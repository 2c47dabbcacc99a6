package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

const (
	retryEvery  = 250 * time.Millisecond
	remindEvery = 10 * time.Second
)

// Start waits for the stores for as long as ctx allows, prepares the database, and makes the server ready.
func (s *Server) Start(ctx context.Context) error {
	var reminded time.Time
	for {
		err := s.Prepare(ctx)
		if err == nil {
			break
		}
		if fault.KindOf(err) != fault.Unavailable && !errors.Is(err, counter.ErrUnavailable) {
			return err
		}
		if ctx.Err() == nil && time.Since(reminded) > remindEvery {
			if mistake := s.diagnose(ctx, err); mistake != nil {
				return mistake
			}
			reminded = time.Now()
			s.config.Log.Warn("waiting for a store; this replica is not ready", "error", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryEvery):
		}
	}
	s.runTasks()
	s.health.started.Store(true)
	return nil
}

// diagnose returns the mistake in the set-up that looks like this outage, or nil if waiting may help.
func (s *Server) diagnose(ctx context.Context, outage error) error {
	if errors.Is(outage, counter.ErrUnavailable) {
		return counter.Diagnose(ctx, s.config.Redis)
	}
	return store.Diagnose(outage)
}

// Prepare is one try at what Start does first. It starts nothing in the background.
func (s *Server) Prepare(ctx context.Context) error {
	if err := s.checkCounters(ctx); err != nil {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		s.health.database.Store(s.store.Ping(ctx) == nil) // so that /readyz blames the right store
		return err
	}
	if s.redis != nil {
		if err := s.redis.Verify(); err != nil {
			return err
		}
	}
	if err := s.store.Migrate(ctx); err != nil {
		return err
	}
	if s.config.Bootstrap != nil {
		applied, err := s.Admin.Bootstrap(ctx, s.config.Bootstrap)
		if err != nil {
			return err
		}
		if !applied {
			s.config.Log.Info("the bootstrap file is not applied, as the database has held policies; use freqcap apply to change them")
		}
	}
	if err := s.checkDatabase(ctx); err != nil {
		return err
	}
	if err := s.ensureAdminKey(ctx); err != nil {
		return err
	}
	return s.Catalog.Refresh(ctx)
}

// ensureAdminKey installs the key that was given or, if the database has none, the one in the data folder.
func (s *Server) ensureAdminKey(ctx context.Context) error {
	secret := s.config.AdminKey
	if secret == "" {
		has, err := s.Admin.HasAdminKey(ctx)
		if err != nil || has {
			return err
		}
		if secret, err = keyIn(s.config.Data); err != nil {
			return fmt.Errorf("keeping a new admin key in the data folder (or give one with --admin-key): %w", err)
		}
	}
	return s.Admin.EnsureAdminKey(ctx, secret)
}

// keyIn returns the admin key in a folder, which it makes if there is none. The file appears whole
// or not at all, even if replicas that share the folder start together.
func keyIn(folder string) (string, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(folder, ".admin-key-*")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(admin.NewSecret() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	path := filepath.Join(folder, AdminKeyFile)
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	secret, err := os.ReadFile(path)
	return strings.TrimSpace(string(secret)), err
}
