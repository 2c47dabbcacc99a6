package main

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/words"
)

// longestRetention stands for "forever", which a Duration cannot hold.
const longestRetention = 100 * 365 * 24 * time.Hour

type serveCmd struct {
	Listen       string            `default:"127.0.0.1:8080" placeholder:"ADDRESS" help:"Where to listen (default: ${default})."`
	GRPCListen   string            `name:"grpc-listen" placeholder:"ADDRESS" help:"Also serve Envoy's rate limit protocol, over gRPC, here."`
	Data         string            `default:"freqcap-data" placeholder:"DIR" help:"Where to keep the embedded database and a generated admin key (default: ${default})."`
	Postgres     string            `placeholder:"URL" help:"The Postgres database, as postgres://USER:PASSWORD@HOST/DATABASE."`
	Redis        string            `placeholder:"URL" help:"Redis, as redis://HOST:PORT, redis+sentinel://HOSTS/MASTER or redis+cluster://HOSTS. Use rediss for TLS."`
	RedisPrefix  string            `default:"fc:" placeholder:"TEXT" help:"What every Redis key starts with (default: ${default})."`
	AdminKey     string            `placeholder:"SECRET" help:"An admin API key of at least 16 characters. Without it, the first start makes one in --data."`
	Bootstrap    string            `placeholder:"FILE" help:"A policy file, applied only to a database that never held a policy."`
	Deadline     time.Duration     `default:"500ms" help:"How long a decision may take when a store is down or hung."`
	PendingLimit uint32            `default:"512" placeholder:"MIB" help:"How much of Redis the charges that wait for Postgres may take, in MiB (default: ${default})."`
	Drain        time.Duration     `default:"0s" help:"How long to go on serving, while not ready, after SIGTERM."`
	Retention    string            `default:"30d" placeholder:"SPAN" help:"How long to keep detail; a charge that still counts is kept regardless (default: ${default})."`
	Audit        map[string]string `placeholder:"NAME=CRON" help:"An audit's schedule, such as verify='0 3 * * *', reconcile='@every 10m' or abuse=off. Repeat it, or part several with semicolons."`
	TLSCert      string            `name:"tls-cert" placeholder:"FILE" help:"Serve TLS with this PEM certificate."`
	TLSKey       string            `name:"tls-key" placeholder:"FILE" help:"The certificate's PEM key."`
	LogLevel     slog.Level        `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error (default: ${default})."`
	LogFormat    string            `default:"text" enum:"text,json" help:"text or json."`
}

func (*serveCmd) Help() string {
	return `With neither --postgres nor --redis, freqcap runs embedded: one process, with SQLite in --data.

Examples:

  freqcap serve --bootstrap examples/policies.yaml
  freqcap serve --listen :8080 --postgres postgres://freqcap@db/freqcap --redis redis://cache:6379`
}

func (c *serveCmd) Run(ctx context.Context, t *terminal) error {
	config := server.Config{Data: c.Data, Postgres: c.Postgres, Redis: c.Redis, RedisPrefix: c.RedisPrefix,
		AdminKey: strings.TrimSpace(c.AdminKey), Deadline: c.Deadline, Log: c.logger(t)}
	if c.PendingLimit == 0 {
		return errors.New("--pending-limit must be at least 1")
	}
	config.PendingLimit = int64(c.PendingLimit) << 20
	retention, err := policy.ParseDuration(c.Retention)
	if err != nil {
		return fmt.Errorf("--retention: %w", err)
	}
	config.Audit = audit.Settings{Retention: time.Duration(min(retention, longestRetention.Milliseconds())) * time.Millisecond, Schedules: c.Audit}
	if c.Bootstrap != "" {
		file, err := t.readFile(c.Bootstrap)
		if err != nil {
			return err
		}
		config.Bootstrap = file
	}
	redis.SetLogger(redisLog{config.Log})
	s, err := server.New(config)
	if err != nil {
		return inFile(c.Bootstrap, err)
	}
	listen := server.Listen{Address: c.Listen, GRPC: c.GRPCListen, Certificate: c.TLSCert, Key: c.TLSKey, Drain: c.Drain}
	return s.Serve(ctx, listen, func(url string) { c.greet(t, s, url) })
}

func (c *serveCmd) logger(t *terminal) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(t.err, options))
	}
	return slog.New(slog.NewTextHandler(t.err, options))
}

// redisLog takes go-redis's own messages, of which an outage brings one for each call.
type redisLog struct{ *slog.Logger }

func (l redisLog) Printf(ctx context.Context, format string, args ...any) {
	l.DebugContext(ctx, fmt.Sprintf(format, args...))
}

// greet says where the server listens, with a call to paste. It prints no secret.
func (c *serveCmd) greet(t *terminal, s *server.Server, url string) {
	mode := "on Postgres and Redis"
	if c.Postgres == "" {
		mode = "embedded, with its data in " + c.Data
	}
	t.line("freqcap %s listens on %s, %s.", buildVersion(), url, mode)
	key := "$FREQCAP_ADMIN_KEY"
	path, _ := filepath.Abs(filepath.Join(c.Data, server.AdminKeyFile))
	if secret, err := os.ReadFile(path); err == nil && c.AdminKey == "" {
		if _, works := s.Catalog.Authenticate(strings.TrimSpace(string(secret))); works {
			key = "$(cat " + words.ShellQuote(path) + ")"
		}
	}
	url = strings.NewReplacer("//[::]:", "//127.0.0.1:", "//0.0.0.0:", "//127.0.0.1:").Replace(url)
	if len(s.Catalog.Policies().All()) == 0 {
		t.line("There are no policies yet, so everything is allowed. To add some, such as those of examples/policies.yaml:")
		t.line(`  freqcap apply FILE --server %s --key "%s"`, url, key)
		return
	}
	body, _ := json.Marshal(client.Request{Action: exampleAction(s.Catalog.Policies()), Subject: "u42"}) // a policy's action is valid text
	t.line("The console is at %s; sign in with the admin key.", url)
	t.line("Try it, twice:")
	t.line(`  curl -H "Authorization: Bearer %s" %s/v1/consume -d %s`, key, url, words.ShellQuote(string(body)))
}

// exampleAction returns the action with the lowest limit among those that need only a subject.
func exampleAction(set *policy.Set) string {
	action, lowest := "rename_username", policy.Amount(policy.MaxAmount)
	for _, p := range set.All() {
		var terms policy.Terms
		applies, _ := p.Evaluate(&policy.Input{Action: p.Spec.Action[0], Subject: "u42", Cost: 1}, &terms)
		if applies && p.Mode == policy.Enforce && terms.Limit > 0 && terms.Limit < lowest {
			action, lowest = p.Spec.Action[0], terms.Limit
		}
	}
	return action
}
