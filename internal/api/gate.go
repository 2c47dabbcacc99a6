package api

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

const reasonHeader = "Freqcap-Reason"

// gate is consume for gateways: it answers in status and headers.
func (a *API) gate() http.HandlerFunc {
	timer := a.metrics.Timer("gate")
	return func(w http.ResponseWriter, r *http.Request) {
		started := time.Now()
		w.Header().Set("Cache-Control", "no-store")
		q := readQuery(r)
		refusal := cmp.Or(q.number("refusal"), http.StatusTooManyRequests)
		if err := a.serveGate(w, r, q, refusal); err != nil {
			if kind := fault.KindOf(err); refusal == http.StatusForbidden && (kind == fault.Unauthenticated || kind == fault.Forbidden) {
				// nginx would take either for a verdict on the end user.
				err = fault.Internal.Errorf("the gateway is set up wrongly: %v", err)
			}
			a.fail(w, r, err)
		}
		timer.Observe(time.Since(started).Seconds())
	}
}

func (a *API) serveGate(w http.ResponseWriter, r *http.Request, q *query, refusal int) error {
	caller, err := a.authenticate(r)
	if err != nil {
		return err
	}
	if refusal != http.StatusTooManyRequests && refusal != http.StatusForbidden {
		q.fail("refusal must be 429 or 403, not %d", refusal)
	}
	req := gateQuery{q, r.Header}.request()
	if err := q.done(); err != nil {
		return err
	}
	var verdict wire.Decision // what is left to write, outside the buffer, as a caller may be slow to read it
	if err := a.limiter.Admit(len(r.URL.RawQuery), func(decisions *limiter.Buffer) error {
		d, err := decide(r.Context(), caller, decisions, &req)
		if err != nil {
			return err
		}
		for name, value := range d.Headers(time.UnixMilli(a.limiter.Now())) {
			w.Header().Set(name, value)
		}
		w.Header().Set(reasonHeader, string(d.Reason))
		verdict.Allowed, verdict.Message = d.Allowed, d.Message
		return nil
	}); err != nil {
		return err
	}
	if verdict.Allowed {
		w.WriteHeader(http.StatusNoContent)
	} else {
		verdict.WriteRefusal(w, refusal)
	}
	return nil
}

// gateQuery reads only the headers that the query names. A gateway passes on the end user's own
// headers too, so no name can be trusted by default.
type gateQuery struct {
	*query
	header http.Header
}

func (g gateQuery) request() wire.Request {
	r := wire.Request{Op: wire.OpConsume, Action: g.value("action", "action_header"), Subject: g.value("subject", "subject_header")}
	if text := g.value("cost", "cost_header"); text != "" {
		cost, err := strconv.ParseInt(text, 10, 64)
		if r.Cost = &cost; err != nil {
			g.fail("cost must be a whole number, not %.40q", text)
		}
	}
	g.known = append(g.known, "attrs.NAME", "attrs_header.NAME")
	attrs := map[string]any{}
	for parameter := range g.values {
		if kind, name, _ := strings.Cut(parameter, "."); name != "" && (kind == "attrs" || kind == "attrs_header") {
			if text := g.value("attrs."+name, "attrs_header."+name); text != "" {
				attrs[name] = request.Typed(text)
			}
			g.known = g.known[:len(g.known)-2] // with them, done would take quadratic time
			delete(g.values, parameter)
		}
	}
	r.Attrs = attrs
	return r
}

// value returns a parameter, or the header that another parameter names. Empty stands for absent.
func (g gateQuery) value(plain, named string) string {
	text, name := g.text(plain), g.text(named)
	switch {
	case name == "":
		return text
	case g.values.Has(plain):
		g.fail("give %.60s or %.60s, not both", plain, named)
	case len(g.header.Values(name)) > 1:
		g.fail("the header %.60q is given more than once; the gateway must replace it, not add to it", name)
	}
	return g.header.Get(name)
}
