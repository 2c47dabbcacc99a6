package access

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestAStartThatFailsShowsNoPassword(t *testing.T) {
	const password = "hunter2"
	postgres, redis := testenv.Postgres(t), testenv.Redis(t, "--requirepass", "right")
	_, postgresHost, _ := strings.Cut(postgres, "@")
	goodRedis := "redis://:right@" + redis.Addr
	dead := testenv.NewProxy(t, redis.URL)
	dead.Cut()
	deadHost := strings.TrimPrefix(dead.URL, "redis://")

	for name, c := range map[string]server.Config{
		"Redis refuses it":         {Postgres: postgres, Redis: "redis://app:" + password + "@" + redis.Addr},
		"Redis is down":            {Postgres: postgres, Redis: "redis://:" + password + "@" + deadHost},
		"Sentinel is down":         {Postgres: postgres, Redis: "redis+sentinel://" + deadHost + "/main?sentinel_password=" + password},
		"a slash in Redis's":       {Postgres: postgres, Redis: "redis://:a/" + password + "@" + deadHost},
		"a bare % in Redis's":      {Postgres: postgres, Redis: "redis://:%zz" + password + "@" + deadHost},
		"an option of Redis's URL": {Postgres: postgres, Redis: "redis://" + deadHost + "?password=" + password},
		"Postgres refuses it":      {Redis: goodRedis, Postgres: "postgres://nobody:" + password + "@" + postgresHost},
		"Postgres is down":         {Redis: goodRedis, Postgres: "postgres://app:" + password + "@" + deadHost + "/db"},
		"a bare % in Postgres's":   {Redis: goodRedis, Postgres: "postgres://app:%zz" + password + "@" + deadHost + "/db"},
		"a wrong setting":          {Redis: goodRedis, Postgres: "postgres://" + deadHost + "/db?sslmode=maybe&password=" + password},
		"the admin key is short":   {AdminKey: password},
	} {
		t.Run(name, func(t *testing.T) {
			var log logBook
			c.Data, c.Log = t.TempDir(), log.logger()
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond) // a store that is down is awaited
			defer cancel()
			s, err := server.New(c)
			if err == nil {
				err = errors.Join(s.Start(ctx), s.Close(ctx))
			}
			if err == nil {
				t.Fatal("it started")
			}
			if said := err.Error() + "\n" + log.String(); strings.Contains(said, password) {
				t.Error(said)
			}
		})
	}
}
