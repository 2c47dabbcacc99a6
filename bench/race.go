package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/freqcap/freqcap/bench/load"
	"github.com/freqcap/freqcap/internal/testenv"
)

const (
	subjects = 100_000
	// usualCap is more than a subject asks for in a turn, so every timed decision
	// is a charge, and yet low enough to be reached afterwards, for the check.
	usualCap = 200
	// endless is a cap that no turn reaches.
	endless = 1_000_000_000
)

var (
	singles = load.Work{Callers: 64, Batch: 1, Subjects: subjects, Cap: usualCap}
	batches = load.Work{Callers: 8, Batch: 100, Subjects: subjects, Cap: usualCap}
)

// contender is one row of a table.
type contender struct {
	name    string
	start   func(s *scope, limit int) *service // nil if its program was not given
	adjust  func(*load.Work)                   // if its work differs from the table's
	prefill int                                // charges that each subject has before the turn

	// startEarlier starts the freqcap of -earlier in the same way, and is nil for a peer.
	startEarlier func(s *scope, limit int) *service
}

// service is a running contender, whose counters started empty.
type service struct {
	*testenv.Process
	addr     string
	grpcAddr string // where it speaks Envoy's protocol, if it does
	dial     load.Dialer

	remaining func(subject int) int             // if it can say; checked where the cap is endless
	profile   func(seconds int) ([]byte, error) // if it is freqcap
}

// turn is what one contender did in one round.
type turn struct {
	load.Result
	cpu cpuTimes
}

func (t turn) rate() float64 { return float64(t.Decisions) / t.Elapsed.Seconds() }

// race gives each contender a turn in every round, so that a drift in the
// machine's speed touches all alike, and prints a table with a column of ratios
// for each name in against.
func (b *bench) race(title string, work load.Work, against []string, contenders ...contender) {
	contenders = withEarlier(b.entered(contenders))
	rows := make([]row, len(contenders))
	for round := range b.rounds {
		for i, c := range contenders {
			rows[i].name = c.name
			if rows[i].err != nil {
				continue
			}
			label := fmt.Sprintf("%s, %s, round %d", title, c.name, round+1)
			rows[i].err = b.attempt(func(s *scope) {
				t := b.take(s, label, c, work)
				rows[i].turns = append(rows[i].turns, t)
			})
		}
	}
	printRace(os.Stdout, fmt.Sprintf("%s (%d a call, %d at once)", title, work.Batch, work.Callers), rows, against)
	printAgainstEarlier(os.Stdout, rows)
}

func (b *bench) entered(contenders []contender) []contender {
	return slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool {
		return c.start == nil || b.only != nil && !b.only.MatchString(c.name)
	})
}

// attempt runs f on an empty Redis. A failure that spans midnight, when daily
// caps start again, gets a second try.
func (b *bench) attempt(f func(*scope)) error {
	day := time.Now().UTC().Day()
	err := within(func(s *scope) {
		s.must(b.redis.Client().FlushAll(s.ctx).Err())
		f(s)
	})
	if err != nil && time.Now().UTC().Day() != day {
		return b.attempt(f)
	}
	b.failed = b.failed || err != nil
	return err
}

// enter starts the contender in a process of its own, and connects to it.
func enter(s *scope, c contender, work load.Work) (*service, *load.Load) {
	svc := c.start(s, work.Cap)
	l, err := load.New(svc.dial, work)
	s.must(err)
	s.Cleanup(l.Close)
	return svc, l
}

// take measures one turn, and fails unless its decisions were right.
func (b *bench) take(s *scope, label string, c contender, work load.Work) turn {
	if c.adjust != nil {
		c.adjust(&work)
	}
	svc, l := enter(s, c, work)
	s.must(l.Fill(c.prefill, batches.Batch))
	_, err := l.Run(b.duration / 4)
	s.must(err)

	saveProfile := b.startProfile(s, svc, label)
	before := b.cpu(svc)
	result, err := l.Run(b.duration)
	s.must(err)
	used := b.cpu(svc).since(before)
	saveProfile()

	if work.Cap != endless {
		s.must(l.Exhaust())
	} else if svc.remaining != nil {
		if got, want := svc.remaining(0), endless-l.Allowed(0); got != want {
			s.Fatalf("subject 0 has %d remaining, not %d", got, want)
		}
	}
	s.must(l.Check())
	return turn{Result: result, cpu: used}
}
