package faults_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/testenv"
)

// The tests in this file make calls that each charge many counters. They keep the processors busy,
// so they do not run beside others.

const (
	perRecipient = `policies:
- {name: inbox, action: mail, by: [attrs.recipients], limit: 1, per: 1d, algorithm: fixed}
`
	mails, recipientsPerMail = 1000, 100
)

// mailing returns calls with ids, no two of which share a recipient.
func mailing() []client.Request {
	requests := withNewIDs(forSubjects("mail", mails))
	for i := range requests {
		recipients := make([]string, recipientsPerMail)
		for j := range recipients {
			recipients[j] = fmt.Sprintf("r%d-%d", i, j)
		}
		requests[i].Attrs = map[string]any{"recipients": recipients}
	}
	return requests
}

func TestCallsWithManyRecipientsAreStoredAfterAnOutage(t *testing.T) {
	postgres := testenv.OwnPostgres(t)
	r := serve(t, postgres.URL, testenv.Redis(t).URL, perRecipient)
	awaitWhole(r)

	postgres.Stop()
	got := r.sendAll(mailing(), 10)
	if got["ok*"] != mails {
		t.Fatalf("got %v, want all allowed and degraded", got)
	}
	postgres.Start()
	expectMailingStored(t, r, postgres.URL)
}

func TestCallsWithManyRecipientsAreStoredFromLargeBatches(t *testing.T) {
	postgres := testenv.OwnPostgres(t)
	r := serve(t, postgres.URL, testenv.Redis(t).URL, perRecipient, "--deadline", defaultDeadline)
	awaitWhole(r)

	for requests := range slices.Chunk(mailing(), 250) {
		// On a busy machine neither store may finish such a batch in time. The ids make it safe to
		// repeat: whole at first, and then in small parts.
		tries := 0
		await(t, func() error {
			tries++
			batchSize := len(requests)
			if tries > 5 {
				batchSize = 10
			}
			got := r.sendAll(requests, batchSize)
			return unless(got.allowed() == len(requests), "got %v, want all allowed", got)
		})
	}
	expectMailingStored(t, r, postgres.URL)
}

// expectMailingStored waits for every charge to be stored, within a modest amount of memory.
func expectMailingStored(t *testing.T, r *replica, postgresURL string) {
	t.Helper()
	const mostBytes = 1 << 30
	resident := regexp.MustCompile(`(?m)^process_resident_memory_bytes (.+)$`)
	owed := regexp.MustCompile(`(?m)^freqcap_ledger_owed (.+)$`)
	await(t, func() error {
		metrics := r.metrics()
		// Not every system reports a process's memory.
		for _, found := range resident.FindAllStringSubmatch(metrics, 1) {
			bytes, err := strconv.ParseFloat(found[1], 64)
			must(t, err)
			if bytes > mostBytes {
				t.Fatalf("the replica has grown to %.0f MiB, with %s", bytes/(1<<20), owed.FindString(metrics))
			}
		}
		calls := owed.FindStringSubmatch(metrics)[1]
		return unless(calls == "0", "the charges of %s calls still wait", calls)
	})
	awaitWhole(r)
	r.stop()
	expectStored(t, postgresURL, "inbox", mails*recipientsPerMail)
}
