package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// The states of a job.
const (
	Running   = "running"
	Done      = "done"
	Failed    = "failed"
	Cancelled = "cancelled"
	// Interrupted is the state of a job whose replica stopped or died. It gives up its period.
	Interrupted = "interrupted"
)

// BacktestJob is the one kind of job of which several may run at once.
const BacktestJob = "backtest"

// jobLease is how long a running job may go without a sign of life.
const jobLease = 30 * time.Second

// Job is a run of an audit, or a back-test.
type Job struct {
	ID   int64
	Kind string
	// Period is the scheduled instant that the job stands for, or 0 if it was asked for.
	Period        int64
	State, Author string
	At, EndedAt   int64
	// Detail and Findings are JSON.
	Detail, Findings string
}

// ClaimJob stores a new running job and sets its ID. It returns false if an audit of its kind is
// running, or has had its period.
func (s *Store) ClaimJob(ctx context.Context, j *Job) (bool, error) {
	now := time.Now()
	j.ID, j.State = now.UnixMicro(), Running
	claimed, err := changes(s.writer.ExecContext(ctx, `INSERT INTO jobs (id, kind, period, state, author, at, ended_at, alive_at, cancelled, detail, findings)
		VALUES ($1, $2, $3, $4, $5, $6, 0, $7, false, $8, '') ON CONFLICT DO NOTHING`,
		j.ID, j.Kind, sql.NullInt64{Int64: j.Period, Valid: j.Period != 0}, j.State, j.Author, j.At, now.UnixMilli(), j.Detail))
	return claimed > 0, err
}

// SaveJob stores how a running job stands, which is also its sign of life. It returns false if the job should stop.
func (s *Store) SaveJob(ctx context.Context, j *Job) (wanted bool, err error) {
	saved, err := collect(ctx, s.writer, scanOne[bool], `UPDATE jobs SET state = $2, ended_at = $3, alive_at = $4, detail = $5, findings = $6,
		period = CASE WHEN $2 = 'interrupted' THEN NULL ELSE period END WHERE id = $1 AND state = 'running' RETURNING cancelled`,
		j.ID, j.State, j.EndedAt, time.Now().UnixMilli(), j.Detail, j.Findings)
	return len(saved) > 0 && !saved[0], err
}

// CancelJob asks the replica that runs a job to stop it.
func (s *Store) CancelJob(ctx context.Context, id int64) error {
	_, err := s.writer.ExecContext(ctx, `UPDATE jobs SET cancelled = true WHERE id = $1`, id)
	return classify(err)
}

// ReapJobs marks the jobs whose replica has died as interrupted.
func (s *Store) ReapJobs(ctx context.Context, now int64) error {
	_, err := s.writer.ExecContext(ctx, `UPDATE jobs SET state = 'interrupted', period = NULL, ended_at = $1 WHERE state = 'running' AND alive_at < $2`,
		now, time.Now().Add(-jobLease).UnixMilli())
	return classify(err)
}

// JobFilter chooses jobs. Any field but Limit may be left out.
type JobFilter struct {
	ID, Before  int64
	Kind, State string
	// Findings has them read too.
	Findings bool
	Limit    int
}

// Jobs returns the jobs that match, newest first.
func (s *Store) Jobs(ctx context.Context, f JobFilter) ([]Job, error) {
	var c conditions
	c.addIf(f.ID != 0, `id = ?`, f.ID)
	c.addIf(f.Before != 0, `id < ?`, f.Before)
	c.addIf(f.Kind != "", `kind = ?`, f.Kind)
	c.addIf(f.State != "", `state = ?`, f.State)
	findings := `''`
	if f.Findings {
		findings = `findings`
	}
	return s.jobs(ctx, findings, fmt.Sprintf(`%s ORDER BY id DESC LIMIT %d`, c.where(), f.Limit), c.args...)
}

func (s *Store) jobs(ctx context.Context, findings, tail string, args ...any) ([]Job, error) {
	return collect(ctx, s.reader, func(rows *sql.Rows) (j Job, err error) {
		err = rows.Scan(&j.ID, &j.Kind, &j.Period, &j.State, &j.Author, &j.At, &j.EndedAt, &j.Detail, &j.Findings)
		return j, err
	}, `SELECT id, kind, coalesce(period, 0), state, author, at, ended_at, detail, `+findings+` FROM jobs`+tail, args...)
}

// LastPeriod returns the latest period that a kind of job has claimed, or 0.
func (s *Store) LastPeriod(ctx context.Context, kind string) (period int64, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT coalesce(max(period), 0) FROM jobs WHERE kind = $1`, kind).Scan(&period)
	return period, classify(err)
}
