package stored

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/store/storetest"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestHoldsOfAPolicyStoredWithoutDurableOutliveTheUpgrade(t *testing.T) {
	const (
		name = "redis-concurrency"
		file = "policies: [{name: " + name + ", action: " + name + ", limit: 2, per: 1d, algorithm: concurrency}]"
	)
	folder := filepath.Join("testdata", "1")
	redis := testenv.Redis(t)
	redis.Kill()
	copyFile(t, redisFile, folder, redis.Dir)
	redis.Start()
	db := storetest.Postgres(t, restore(t, folder))
	// The policies in the data all write durable. This is what 0.1.0 stores for the file above.
	db.Exec(`UPDATE policy_versions SET spec = replace(spec, ',"durable":false', '') WHERE name = $1`, name)

	s := start(t, server.Config{Postgres: db.Source, Redis: redis.URL})
	s.set(time.Hour)
	s.decide("consume", name, "full", "third", `"allowed":false`)
	s.expect("GET /v1/policies/"+name, "", `"durable":false`)
	s.expect("POST /v1/policies/apply", file, `"verb":"unchanged"`)
	s.decide("consume", name, "full", "third", `"allowed":false`)
	s.decide("settle", name, "full", "first", `"remaining":1`)
	s.decide("consume", name, "full", "third", `"allowed":true`)
}

func TestANewLongHoldOutlivesTheLossOfRedis(t *testing.T) {
	const file = "policies: [{name: seats, action: sit, limit: 1, per: 1h, algorithm: concurrency}]"
	redis := testenv.Redis(t)
	s := start(t, server.Config{Postgres: testenv.Postgres(t), Redis: redis.URL, AdminKey: adminKey})
	s.expect("POST /v1/policies/apply", file, `"verb":"create"`)
	s.decide("consume", "sit", "ann", "first", `"allowed":true`)
	succeeds(t, redis.Client().FlushAll(t.Context()).Err())
	s.decide("consume", "sit", "ann", "second", `"allowed":false`)
}
