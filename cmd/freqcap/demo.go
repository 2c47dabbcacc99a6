package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/demo"
	"github.com/freqcap/freqcap/internal/server"
)

type demoCmd struct {
	Listen string `default:"127.0.0.1:8080" placeholder:"ADDRESS" help:"Where to listen (default: ${default})."`
	Data   string `placeholder:"DIR" help:"A new or empty folder to keep the data in. Without it, nothing is kept."`
}

func (c *demoCmd) Run(ctx context.Context, t *terminal) (err error) {
	if c.Data == "" {
		if c.Data, err = os.MkdirTemp("", "freqcap-demo-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(c.Data)) }()
	}
	if held, err := os.ReadDir(c.Data); len(held) > 0 {
		return fmt.Errorf("the folder %s is not empty, and generated traffic must not mix with real; choose another, or leave --data out", c.Data)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	clock, key := &demo.Clock{}, admin.NewSecret()
	s, err := server.New(server.Config{Data: c.Data, AdminKey: key, Demo: true, Clock: clock.Now, Deadline: server.MaxDeadline,
		Log: slog.New(slog.NewTextHandler(t.err, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	var failed error
	err = s.Serve(serving, server.Listen{Address: c.Listen}, func(url string) {
		t.line("Generating a week of traffic for the cookbook's policies…")
		started := time.Now()
		requests, err := demo.Service{Clock: clock, Admin: s.Admin, Limiter: s.Limiter, Flush: s.Flush}.Fill(ctx)
		if err != nil {
			if stop(); ctx.Err() == nil {
				failed = err
			}
			return
		}
		t.line("Decided %d generated requests in %.1f s. The demo is ready; Ctrl-C ends it.", requests, time.Since(started).Seconds())
		t.line("")
		t.line("  Open     %s", url)
		t.line("  API key  %s", key)
		t.line("")
		t.line("Sign in with the key. Under Subjects, look up %s or %s.", demo.Bot, demo.Refused)
	})
	return errors.Join(failed, err)
}
