package stored

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

var write = flag.String("write", "", "make this version's data, in a new folder of this name under testdata")

// notSQL matches a dump's comments, blank lines and commands for psql.
var notSQL = regexp.MustCompile(`(?m)^(--.*|\\.*)?\n`)

func TestWriteThisVersionsData(t *testing.T) {
	folder := filepath.Join("testdata", *write)
	if *write == "" { // the data is made all the same, so that this works on the day it is needed
		folder = filepath.Join(t.TempDir(), "unkept")
	}
	succeeds(t, os.Mkdir(folder, 0o750))

	data := t.TempDir()
	start(t, server.Config{Data: data, AdminKey: adminKey}).fill()
	copyFile(t, server.DatabaseFile, data, folder)

	postgres, redis := testenv.Postgres(t), testenv.Redis(t)
	start(t, server.Config{Postgres: postgres, Redis: redis.URL, AdminKey: adminKey}).fill()
	succeeds(t, redis.Client().Save(t.Context()).Err())
	copyFile(t, redisFile, redis.Dir, folder)
	dump, err := exec.CommandContext(t.Context(), testenv.Program(t, "pg_dump"), "--inserts", "--no-owner", "--no-privileges", postgres).Output()
	succeeds(t, err)
	succeeds(t, os.WriteFile(filepath.Join(folder, postgresFile), notSQL.ReplaceAll(dump, nil), 0o600))
}

// fill makes the calls that check relies on, and stops the service.
func (s *service) fill() {
	const allowed = `"allowed":true`
	homes := []string{"durable", "redis"}
	file := "policies:\n- {name: ladder, action: ladder, limit: 1, per: 1d, algorithm: fixed, ban: {after: 1, for: 7d}}\n"
	for _, home := range homes {
		for _, kind := range kinds {
			file += fmt.Sprintf("- {name: %[1]s-%[2]s, action: %[1]s-%[2]s, per: 1d, durable: %t, %s}\n", home, kind.name, home == "durable", kind.fields)
		}
	}
	s.expect("POST /v1/policies/apply", file, `"create"`)
	s.decide("consume", "ladder", "striker", "", allowed)
	s.decide("consume", "ladder", "striker", "", `"allowed":false`)
	for _, home := range homes {
		fixed := home + "-fixed"
		s.expect("POST /v1/overrides", `{"policy": "`+fixed+`", "key": "partner", "limit": 50, "reason": "a partner"}`, "partner")
		s.expect("POST /v1/bans", `{"policy": "`+fixed+`", "key": "spammer", "for": "7d", "reason": "spam"}`, "spammer")
		s.decide("consume", fixed, "partner", "", allowed)
		s.decide("consume", fixed, "repeater", "first", allowed)
	}
	for call, id := range []string{"first", "second"} {
		s.set(time.Duration(call) * time.Minute)
		for _, home := range homes {
			for _, kind := range kinds {
				op := cmp.Or(map[string]string{"warmup": "record", "leaky": "record"}[kind.name], "consume") // these would have to wait
				s.decide(op, home+"-"+kind.name, "full", id, allowed)
			}
		}
	}
	s.decide("consume", "durable-fixed", "full", "third", `"allowed":false`)
	s.stop()
}
