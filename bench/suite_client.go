package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/freqcap/freqcap/bench/load"
	"github.com/freqcap/freqcap/client"
)

// ask is a load.Caller that all goroutines share, and that makes one decision a call.
type ask func(subject int) (bool, error)

func (a ask) Call(subjects []int, allowed []bool) (err error) {
	allowed[0], err = a(subjects[0])
	return err
}

func (ask) Close() error { return nil }

// through returns the contender with its load sent by a client library.
func through(c contender, connect func(*scope, *service) ask) contender {
	if start := c.start; start != nil {
		c.start = func(s *scope, limit int) *service {
			svc := start(s, limit)
			shared := connect(s, svc)
			svc.dial = func() (load.Caller, error) { return shared, nil }
			return svc
		}
	}
	return c
}

// clientSuite sets one shared Go client against single calls: from a client for each goroutine,
// which has nothing to batch, and from the bare sockets of the other suites.
func clientSuite(b *bench) {
	const plain, bare = "plain calls", "bare sockets"
	work := singles
	work.Callers = 256
	apart := b.freqcap(plain, setup{})
	start := apart.start
	apart.start = func(s *scope, limit int) *service {
		svc := start(s, limit)
		svc.dial = func() (load.Caller, error) { return askClient(s, svc), nil }
		return svc
	}
	b.race("The Go client", work, []string{plain, bare}, through(b.freqcap("one shared client", setup{}), askClient), apart, b.freqcap(bare, setup{}))
}

func newClient(s *scope, svc *service) *client.Client {
	c, err := client.New(client.Config{URL: "http://" + svc.addr, Key: adminKey})
	s.must(err)
	return c
}

func askClient(s *scope, svc *service) ask {
	c := newClient(s, svc)
	return func(subject int) (bool, error) {
		d, err := c.Consume(context.Background(), client.Request{Action: "bench", Subject: subjectName(subject)})
		if err == nil && d.Degraded {
			err = errors.New("an answer is degraded")
		}
		return d.Allowed, err
	}
}

// leaseSuite times one goroutine's permits, the calls for their blocks included.
func leaseSuite(b *bench) {
	lines, failures := [][]string{{"block", "permits", "ns a permit"}}, []string(nil)
	for _, block := range []int64{100, 1000, 10_000, 100_000} {
		err := b.attempt(func(s *scope) {
			svc := b.freqcap("freqcap", setup{}).start(s, endless)
			lease := newClient(s, svc).Lease(client.Request{Action: "bench", Subject: subjectName(0)}, client.LeaseConfig{Block: block})
			permits, started := 0, time.Now()
			for ; permits%1009 != 0 || time.Since(started) < b.duration; permits++ {
				if allowed, err := lease.Allow(s.ctx); !allowed {
					s.Fatalf("permit %d was refused: %v", permits, err)
				}
			}
			elapsed := time.Since(started)
			s.must(lease.Close(s.ctx))
			if charged := endless - svc.remaining(0); charged != permits {
				s.Fatalf("%d permits were spent, and %d charged", permits, charged)
			}
			lines = append(lines, []string{fmt.Sprint(block), fmt.Sprint(permits), fmt.Sprintf("%.1f", float64(elapsed)/float64(permits))})
		})
		if err != nil {
			failures = append(failures, failure(fmt.Sprint(block), err))
		}
	}
	printTable(os.Stdout, "Leased permits", lines, failures)
}
