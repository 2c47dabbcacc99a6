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
	"github.com/freqcap/freqcap/internal/store"
)

const (
	retryEvery  = 250 * time.Millisecond
	remindEvery = 10 * time.Second
	// redisPatience is how long a start waits for Redis, which may only be starting too.
	redisPatience = 3 * time.Second
)

// Start waits for the database for as long as ctx allows, prepares it, and makes the server ready. It waits only
// briefly for Redis, as a replica can decide without it.
func (s *Server) Start(ctx context.Context) error {
	if err := s.awaitRedis(ctx); err != nil {
		return err
	}
	if err := s.awaitDatabase(ctx); err != nil {
		return err
	}
	s.runTasks()
	s.health.started.Store(true)
	return nil
}

// awaitRedis returns an error only for a mistake in the set-up, or if ctx ends.
func (s *Server) awaitRedis(ctx context.Context) error {
	giveUpAt := time.Now().Add(redisPatience)
	for try := 0; ; try++ {
		err := s.checkCounters(ctx)
		if !isOutage(err) {
			return err
		}
		isLast := time.Now().After(giveUpAt)
		if try == 0 || isLast {
			if mistake := counter.Diagnose(ctx, s.config.Redis); mistake != nil {
				return mistake
			}
		}
		if isLast {
			s.config.Log.Warn("starting without Redis, which is out of reach", "error", err)
			return nil
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (s *Server) awaitDatabase(ctx context.Context) error {
	var reminded time.Time
	for {
		err := s.Prepare(ctx)
		if !isOutage(err) {
			return err
		}
		if ctx.Err() == nil && time.Since(reminded) > remindEvery {
			if mistake := store.Diagnose(err); mistake != nil {
				return mistake
			}
			reminded = time.Now()
			s.config.Log.Warn("waiting for a store; this replica is not ready", "error", err)
		}
		if err := pause(ctx); err != nil {
			return err
		}
		// This has /readyz blame the right store, and finds a mistake in a Redis that has come up meanwhile.
		if err := s.checkCounters(ctx); err != nil && !isOutage(err) {
			return err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(retryEvery):
		return nil
	}
}

// Prepare is one try at making the database ready. It starts nothing in the background.
func (s *Server) Prepare(ctx context.Context) error {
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
