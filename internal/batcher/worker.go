package batcher

import (
	"context"
	"time"
)

const (
	// A transaction starts beside another only for this much weight, or once its jobs have waited this long.
	worthATransaction = 32
	longestGathering  = 3 * time.Millisecond
)

// work runs whatever is queued as one transaction, over and over.
func (b *Batcher[T]) work(ctx context.Context) {
	for ctx.Err() == nil {
		jobs := b.gather(ctx)
		if len(jobs) == 0 {
			continue
		}
		b.run(context.WithoutCancel(ctx), jobs)
		b.running.Add(-1)
		b.nudge()
	}
}

// gather waits for jobs and for their turn. Unless it returns none, it counts their transaction as running.
func (b *Batcher[T]) gather(ctx context.Context) []*job[T] {
	b.gathering.Lock()
	defer b.gathering.Unlock()
	select {
	case <-ctx.Done():
		return nil
	case first := <-b.jobs:
		b.awaitTurn()
		jobs := b.take(first)
		if len(jobs) > 0 {
			b.running.Add(1)
		}
		return jobs
	}
}

// awaitTurn lets a few jobs wait for the transactions under way to end, so that those that come
// meanwhile share theirs: on a quick database, fewer commits are faster.
func (b *Batcher[T]) awaitTurn() {
	timer := time.NewTimer(longestGathering)
	defer timer.Stop()
	for b.running.Load() > 0 && b.waiting.Load() < worthATransaction {
		select {
		case <-b.nudged:
		case <-timer.C:
			return
		}
	}
}

func (b *Batcher[T]) nudge() {
	select {
	case b.nudged <- struct{}{}:
	default:
	}
}

// take returns a job and as many of those behind it as fit. It drops those that were abandoned, and turns away those
// that have used up half their patience behind a database that works.
func (b *Batcher[T]) take(next *job[T]) (jobs []*job[T]) {
	now, capacity := time.Now(), b.sizer.capacity.Load()
	for {
		b.waiting.Add(-next.weight)
		switch {
		case next.abandoned.Load():
		case now.Sub(next.queued) > next.patience/2 && b.hasCommittedSince(next):
			next.done <- ErrOverloaded
		default:
			jobs = append(jobs, next)
			capacity -= next.weight
		}
		if capacity <= 0 {
			return jobs
		}
		select {
		case next = <-b.jobs:
		default:
			return jobs
		}
	}
}

// run runs the jobs, and tells their callers.
func (b *Batcher[T]) run(ctx context.Context, jobs []*job[T]) {
	var (
		items []T
		trial = trial{started: time.Now(), beside: b.running.Load(), workers: int64(b.config.Workers)}
	)
	for _, j := range jobs {
		items = append(items, j.items...)
		trial.weight += j.weight
		trial.patience = max(trial.patience, j.patience)
	}
	err := b.config.Run(ctx, items)
	if err == nil {
		b.committed.Add(1)
		b.sizer.learn(trial)
	}
	for _, j := range jobs {
		j.done <- err
	}
}
