package audit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/freqcap/freqcap/internal/store"
)

const (
	sendTimeout = 10 * time.Second
	// sendStep is how many alerts are on their way to one webhook at once, from one replica.
	sendStep = 8
	// sendTurn is how long one pass goes on sending to a webhook.
	sendTurn = 5 * time.Second
	// sendLease is how long a replica has to report on an attempt, before another may repeat it.
	sendLease = store.Minute
)

// retries holds the waits after each failed attempt. After the last, an alert is given up.
var retries = [...]time.Duration{5 * time.Second, 30 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 6 * time.Hour, 16 * time.Hour}

func newSender() *http.Client {
	return &http.Client{
		Timeout:       sendTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxResponseHeaderBytes: 64 << 10, DisableKeepAlives: true},
	}
}

// deliver sends a webhook what is due, for as long as it takes them.
func (a *Auditor) deliver(ctx context.Context, w *store.Webhook) error {
	for start := time.Now(); time.Since(start) < sendTurn; {
		due, err := a.store.ClaimDeliveries(ctx, w.Name, a.now(), a.now()+sendLease, sendStep)
		if err != nil {
			return err
		}
		var all sync.WaitGroup
		for i := range due {
			all.Go(func() { a.attempt(ctx, w, &due[i]) })
		}
		all.Wait()
		// An alert that has arrived is marked so even during a shutdown, or it would be sent again.
		for i := range due {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
			err = a.store.SettleDelivery(ctx, &due[i])
			if cancel(); err != nil {
				return err
			}
		}
		if len(due) < sendStep || slices.ContainsFunc(due, func(d store.Delivery) bool { return d.State != store.Delivered }) {
			break
		}
	}
	return nil
}

func (a *Auditor) attempt(ctx context.Context, w *store.Webhook, d *store.Delivery) {
	status, err := a.send(ctx, w, d)
	if failure, ok := errors.AsType[*url.Error](err); ok { // it quotes the URL, which may be a secret
		err = failure.Err
	}
	if d.Outcome = "HTTP " + strconv.Itoa(status); err != nil {
		d.Outcome = strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf("%.200v", err), "\x00", ""), "?")
	}
	switch {
	case status/100 == 2:
		d.State = store.Delivered
	case d.Attempts > int64(len(retries)):
		d.State = store.Failed
		a.config.Log.Warn("an alert was given up", "webhook", w.Name, "event", d.Event, "outcome", d.Outcome)
	default:
		d.Next = a.now() + retries[d.Attempts-1].Milliseconds()
	}
}

// send posts an alert, signed at the real time. It reads no body.
func (a *Auditor) send(ctx context.Context, w *store.Webhook, d *store.Delivery) (status int, err error) {
	signer, err := webhooks.NewWebhook(w.Secret)
	if err != nil {
		return 0, err
	}
	now := time.Now()
	signature, err := signer.Sign(d.ID, now, []byte(d.Body))
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, strings.NewReader(d.Body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "freqcap")
	request.Header.Set(webhooks.HeaderWebhookID, d.ID)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	response, err := a.sender.Do(request)
	if err != nil {
		return 0, err
	}
	_ = response.Body.Close()
	return response.StatusCode, nil
}
