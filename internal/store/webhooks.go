package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// Webhook is an address to which alerts are sent.
type Webhook struct {
	Name, URL, Secret string
	Events            []string
	SpikeMin          int64
	Author            string
	At                int64
	// LastEntry is the ID up to which the history has been searched for bans.
	LastEntry int64
}

// Webhooks returns all of them, by name.
func (v View) Webhooks(ctx context.Context) ([]Webhook, error) {
	return collect(ctx, v.db, func(rows *sql.Rows) (w Webhook, err error) {
		var events string
		err = rows.Scan(&w.Name, &w.URL, &w.Secret, &events, &w.SpikeMin, &w.Author, &w.At, &w.LastEntry)
		w.Events = strings.Fields(events)
		return w, err
	}, `SELECT name, url, secret, events, spike_min, author, at, last_entry FROM webhooks ORDER BY name`)
}

// PutWebhook stores a webhook in place of any of its name. A new one hears only of what happens from now on.
func (e *Edit) PutWebhook(ctx context.Context, w *Webhook) error {
	_, err := e.tx.ExecContext(ctx, `INSERT INTO webhooks (name, url, secret, events, spike_min, author, at, last_entry)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (name) DO UPDATE SET url = excluded.url, secret = excluded.secret,
		events = excluded.events, spike_min = excluded.spike_min, author = excluded.author, at = excluded.at`,
		w.Name, w.URL, w.Secret, strings.Join(w.Events, " "), w.SpikeMin, w.Author, w.At, e.lastEntry)
	return err
}

// DeleteWebhook drops a webhook with its deliveries.
func (e *Edit) DeleteWebhook(ctx context.Context, name string) error {
	_, err := e.tx.ExecContext(ctx, `DELETE FROM webhooks WHERE name = $1`, name)
	if err == nil {
		_, err = e.tx.ExecContext(ctx, `DELETE FROM deliveries WHERE webhook = $1`, name)
	}
	return err
}

// BansAfter returns up to limit entries about bans that follow an ID, oldest first.
func (s *Store) BansAfter(ctx context.Context, id int64, limit int) ([]Entry, error) {
	return collect(ctx, s.reader, scanEntry, fmt.Sprintf(`SELECT %s FROM history WHERE kind = $1 AND id > $2 ORDER BY id LIMIT %d`, historyColumns, limit), BanEntry, id)
}

// The states of a delivery, beside Failed.
const (
	Pending   = "pending"
	Delivered = "delivered"
)

// Delivery is one alert on its way to one webhook.
type Delivery struct {
	Webhook, ID, Event, Body, State string
	At, Attempts, Next              int64
	// Outcome is what came of the last attempt.
	Outcome string
}

const deliveryColumns = `webhook, id, event, body, state, at, attempts, next_at, outcome`

func scanDelivery(rows *sql.Rows) (d Delivery, err error) {
	err = rows.Scan(&d.Webhook, &d.ID, &d.Event, &d.Body, &d.State, &d.At, &d.Attempts, &d.Next, &d.Outcome)
	return d, err
}

// Enqueue adds the deliveries that the webhook does not have yet, and stores its LastEntry.
func (s *Store) Enqueue(ctx context.Context, w *Webhook, all []Delivery) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		// The row's lock also keeps replicas from inserting the same deliveries in different orders.
		exists, err := changes(tx.ExecContext(ctx, `UPDATE webhooks SET last_entry = CASE WHEN last_entry < $2 THEN $2 ELSE last_entry END
			WHERE name = $1`, w.Name, w.LastEntry))
		if exists == 0 {
			return err
		}
		return insertAll(ctx, s, tx, `INSERT INTO deliveries (`+deliveryColumns+`)`, `ON CONFLICT DO NOTHING`, all, func(d Delivery) ([]any, error) {
			return []any{w.Name, d.ID, d.Event, d.Body, Pending, d.At, int64(0), d.At, ""}, nil
		})
	})
}

// ClaimDeliveries counts an attempt for up to limit of a webhook's deliveries that are due, and keeps
// them from every other replica until the lease ends.
func (s *Store) ClaimDeliveries(ctx context.Context, webhook string, now, lease int64, limit int) ([]Delivery, error) {
	const due = `webhook = $1 AND state = 'pending' AND next_at <= $2`
	lock := ""
	if s.pool != nil {
		lock = ` FOR UPDATE SKIP LOCKED`
	}
	return collect(ctx, s.writer, scanDelivery, fmt.Sprintf(`WITH claimed AS MATERIALIZED (SELECT id FROM deliveries WHERE %s ORDER BY next_at LIMIT %d%s)
		UPDATE deliveries SET attempts = attempts + 1, next_at = $3 WHERE webhook = $1 AND id IN (SELECT id FROM claimed) RETURNING %s`,
		due, limit, lock, deliveryColumns), webhook, now, lease)
}

// SettleDelivery stores what came of an attempt.
func (s *Store) SettleDelivery(ctx context.Context, d *Delivery) error {
	_, err := s.writer.ExecContext(ctx, `UPDATE deliveries SET state = $3, next_at = $4, outcome = $5 WHERE webhook = $1 AND id = $2 AND state = 'pending'`,
		d.Webhook, d.ID, d.State, d.Next, d.Outcome)
	return classify(err)
}

// Deliveries returns a webhook's latest.
func (s *Store) Deliveries(ctx context.Context, webhook string, limit int) ([]Delivery, error) {
	return collect(ctx, s.reader, scanDelivery, fmt.Sprintf(`SELECT %s FROM deliveries WHERE webhook = $1 ORDER BY at DESC, id LIMIT %d`, deliveryColumns, limit), webhook)
}
