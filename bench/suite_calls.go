package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/freqcap/freqcap/bench/load"
)

// callsSuite times every decision call. A settle or refund needs a consume before it, so those rows
// count pairs. All rows go through net/http's client and /v1/batch, which costs the load more than elsewhere.
func callsSuite(b *bench) {
	const id = `,"id":"r%[2]d"`
	calls := []struct {
		name  string
		steps []string
	}{
		{"consume", []string{`"op":"consume"`}},
		{"consume with an id", []string{`"op":"consume"` + id}},
		{"peek", []string{`"op":"peek"`}},
		{"record", []string{`"op":"record"`}},
		{"consume and reset", []string{`"op":"consume"`, `"op":"reset","policy":"bench"`}},
		{"consume and settle", []string{`"op":"consume"` + id, `"op":"settle","cost":2` + id}},
		{"consume and refund", []string{`"op":"consume"` + id, `"op":"refund"` + id}},
	}
	var contenders []contender
	for _, prefix := range []string{"", "durable "} {
		for _, call := range calls {
			c := b.freqcap(prefix+call.name, setup{durable: prefix != "", prepare: func(_ *scope, svc *service, _ int) {
				serial := new(atomic.Int64)
				svc.remaining = nil
				svc.dial = func() (load.Caller, error) {
					return &stepCaller{url: "http://" + svc.addr + "/v1/batch", steps: call.steps, serial: serial}, nil
				}
			}})
			c.adjust = func(w *load.Work) { w.Cap = endless }
			contenders = append(contenders, c)
		}
	}
	b.race("Calls, one at a time", singles, []string{"consume"}, contenders...)
	b.race("Calls, in batches", batches, []string{"consume"}, contenders...)
}

// stepCaller takes every subject through some calls, a batch for each. It fails unless all are allowed.
type stepCaller struct {
	url       string
	steps     []string
	serial    *atomic.Int64
	transport http.Transport
}

func (c *stepCaller) Call(subjects []int, allowed []bool) error {
	first := c.serial.Add(int64(len(subjects)))
	for _, step := range c.steps {
		items := make([]string, len(subjects))
		for i, subject := range subjects {
			items[i], allowed[i] = fmt.Sprintf(`{"action":"bench","subject":"%[1]s",`+step+`}`, subjectName(subject), first-int64(i)), true
		}
		request, err := http.NewRequest(http.MethodPost, c.url, strings.NewReader(`{"requests":[`+strings.Join(items, ",")+"]}"))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+adminKey)
		response, err := c.transport.RoundTrip(request)
		if err != nil {
			return err
		}
		answer, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil {
			return err
		}
		if bytes.Count(answer, []byte(`"allowed":true`)) != len(subjects) || bytes.Contains(answer, []byte(`"degraded"`)) {
			return fmt.Errorf("%s was answered %.300s", items[0], answer)
		}
	}
	return nil
}

func (c *stepCaller) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}
