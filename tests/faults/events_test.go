package faults_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

// event is one line of a trace. Events that are equal share a counter.
type event struct{ date, action, subject string }

func (e event) request() client.Request {
	return client.Request{Action: e.action, Subject: e.subject, Attrs: map[string]any{"date": e.date}}
}

// loadTrace returns four days of requests to a web site: real ones if they are there, or else generated ones.
func loadTrace(t *testing.T) (events []event, isReal bool) {
	path, isReal := testenv.Shared(t, "traces/web-requests.csv")
	if !isReal {
		return generateTrace(), false
	}
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	must(t, err)
	for _, row := range rows[1:] {
		events = append(events, event{date: row[0][:len(time.DateOnly)], action: row[1], subject: row[2]})
	}
	return events, true
}

// generateTrace makes most of its events for a few of its subjects, as real traffic does.
func generateTrace() []event {
	random := rand.New(rand.NewPCG(*seed, 0))
	subjects := rand.NewZipf(random, 1.1, 2, 1750)
	actions := []string{"asset", "asset", "asset", "page", "page", "feed"}
	events := make([]event, 10_000)
	for i := range events {
		events[i] = event{
			date:    fmt.Sprint("2015-05-", 17+4*i/len(events)),
			action:  actions[random.IntN(len(actions))],
			subject: fmt.Sprint("u", subjects.Uint64()),
		}
	}
	return events
}
