package audit

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/wire"
)

// The states of a job.
const (
	Running     = store.Running
	Done        = store.Done
	Failed      = store.Failed
	Cancelled   = store.Cancelled
	Interrupted = store.Interrupted
)

const (
	// A running job stores its progress, and learns that it was cancelled, every beatEvery.
	beatEvery   = 500 * time.Millisecond
	saveTimeout = 5 * time.Second
	// patience is how long a call that starts a job waits for it, so that a short one is done by the answer.
	patience = 2 * time.Second
)

// Job is what a run of an audit and a back-test have in common.
type Job struct {
	ID int64 `json:"id"`
	// State is running, done, failed, cancelled, or interrupted if its replica stopped.
	State     string    `json:"state"`
	Author    string    `json:"author"`
	StartedAt wire.Time `json:"started_at"`
	EndedAt   wire.Time `json:"ended_at,omitzero"`
	// Error says why it failed.
	Error string `json:"error,omitempty"`
}

// fill sets all but Error, which is kept in the row's detail.
func (j *Job) fill(row *store.Job) {
	j.ID, j.State, j.Author, j.StartedAt, j.EndedAt = row.ID, row.State, row.Author, wire.UnixMilli(row.At), wire.Time{}
	if row.EndedAt != 0 {
		j.EndedAt = wire.UnixMilli(row.EndedAt)
	}
}

// task is a job that this replica has claimed.
type task struct {
	row store.Job
	// mu guards detail, a pointer to a Run or a Backtest, and job, which lies inside it.
	mu     sync.Mutex
	detail any
	job    *Job
	work   func(context.Context) error
	// after is called once the outcome is stored, or could not be.
	after func(context.Context)
}

var errCancelled = errors.New("the job was cancelled")

// start claims a task and runs it in the background. The channel is closed when it has ended, and
// is nil if the claim was lost.
func (a *Auditor) start(ctx context.Context, t *task) (<-chan struct{}, error) {
	t.row.At, t.row.Detail = a.now(), encode(t.detail)
	if err := a.store.ReapJobs(ctx, t.row.At); err != nil {
		return nil, err
	}
	if claimed, err := a.store.ClaimJob(ctx, &t.row); !claimed {
		return nil, err
	}
	ended := make(chan struct{})
	a.jobs.Go(func() {
		defer close(ended)
		a.finish(t, a.watch(t))
	})
	return ended, nil
}

// watch does a task's work, and keeps its row up to date meanwhile.
func (a *Auditor) watch(t *task) error {
	ctx, cancel := context.WithCancelCause(a.life)
	defer cancel(nil)
	outcome := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				outcome <- fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		outcome <- t.work(ctx)
	}()
	for {
		select {
		case err := <-outcome:
			if err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		case <-time.After(beatEvery):
			if wanted, err := a.save(t); err == nil && !wanted {
				cancel(errCancelled)
			}
		}
	}
}

func (a *Auditor) finish(t *task, err error) {
	switch t.row.EndedAt = a.now(); {
	case err == nil:
		t.row.State = Done
	case errors.Is(err, errCancelled):
		t.row.State = Cancelled
	case a.life.Err() != nil:
		t.row.State = Interrupted
	default:
		if t.row.State, t.job.Error = Failed, fault.Problem(err).Detail; fault.KindOf(err) >= fault.Internal {
			a.config.Log.Error("a job failed", "job", t.row.Kind, "error", err)
		}
	}
	if _, err := a.save(t); err != nil {
		a.config.Log.Warn("the outcome of a job was not stored", "job", t.row.Kind, "error", err)
	}
	t.after(a.life)
}

func (a *Auditor) save(t *task) (wanted bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	t.mu.Lock()
	row := t.row
	row.Detail = encode(t.detail)
	t.mu.Unlock()
	return a.store.SaveJob(ctx, &row)
}

func await(ctx context.Context, ended <-chan struct{}) {
	select {
	case <-ended:
	case <-ctx.Done():
	case <-time.After(patience):
	}
}

// encode writes a value of one of this package's types, whose text has all been checked.
func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
