package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/counter"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/policy"
)

// What a server keeps in its data folder.
const (
	AdminKeyFile = "admin-key"
	DatabaseFile = "freqcap.db"
	countersFile = "counters"
	lockFile     = "lock"
)

// Config is how a server is set up. With neither Postgres nor Redis it is embedded.
type Config struct {
	// Data is the folder for the embedded database and for an admin key that the server makes.
	Data            string
	Postgres, Redis string
	RedisPrefix     string
	// AdminKey is made a key with the role admin. If it is empty and there is none, one is made.
	AdminKey string
	// Bootstrap is a policy file, applied only to a database that never held a policy.
	Bootstrap []byte
	// Deadline bounds a decision when a store is down or hung.
	Deadline time.Duration
	// PendingLimit bounds the bytes in Redis of the calls that wait for Postgres. 0 stands for the default.
	PendingLimit int64
	Audit        audit.Settings
	// Demo labels the console's pages as showing generated traffic.
	Demo bool
	// Clock replaces the real one.
	Clock func() time.Time
	// MachineClock replaces only the machine's clock, which is then corrected to Redis's as the real one is.
	MachineClock func() time.Time
	Log          *slog.Logger
}

// The deadline must end well before a key's grace does.
const (
	minDeadline = 20 * time.Millisecond
	MaxDeadline = counter.Grace * time.Millisecond / 2
)

func (c *Config) embedded() bool { return c.Postgres == "" }

// check fills in the defaults, and finds what it can before anything is opened.
func (c *Config) check() error {
	c.Deadline = cmp.Or(c.Deadline, limiter.DefaultDeadline)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	switch {
	case (c.Postgres == "") != (c.Redis == ""):
		return errors.New("give both --postgres and --redis, or neither to run embedded: with only one, replicas would not share their counters")
	case c.Deadline < minDeadline || c.Deadline > MaxDeadline:
		return fmt.Errorf("--deadline must be from %v to %v", minDeadline, MaxDeadline)
	case c.Audit.Check() != nil:
		return c.Audit.Check()
	case c.Bootstrap != nil:
		_, err := policy.ParseFile(c.Bootstrap)
		return err
	}
	return nil
}
