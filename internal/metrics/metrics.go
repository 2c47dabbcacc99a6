// Package metrics counts what a replica does, for Prometheus. Every label comes from a bounded set:
// none holds a subject, an attribute or an action.
package metrics

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/wire"
)

var reasons = []wire.Reason{
	wire.ReasonOK, wire.ReasonLimit, wire.ReasonNoPolicy, wire.ReasonBanned, wire.ReasonNever, wire.ReasonUnavailable,
}

// faultKinds are the statuses whose series start at zero. Prometheus takes the first value of a series for its
// baseline, so a rate would otherwise miss the first failures, which may be a whole batch.
var faultKinds = []fault.Kind{
	fault.Invalid, fault.Unauthenticated, fault.Forbidden, fault.NotFound,
	fault.Conflict, fault.TooLarge, fault.Internal, fault.Unavailable,
}

// Metrics is one replica's registry. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry
	factory  promauto.Factory

	// decisions has a counter for each op and reason, by their places in the two lists.
	decisions [][]prometheus.Counter
	degraded  prometheus.Counter
	problems  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	verdicts  *prometheus.CounterVec
	byPolicy  sync.Map // of *verdicts
}

type verdicts struct{ agreed, refused, wouldRefuse prometheus.Counter }

// New returns a registry that also reports on the Go runtime and the process.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &Metrics{registry: registry, factory: promauto.With(registry)}
	decisions := m.counters("freqcap_decisions_total", "Decisions, by call and reason.", "op", "reason")
	for _, op := range request.Ops {
		var row []prometheus.Counter
		for _, reason := range reasons {
			row = append(row, decisions.WithLabelValues(string(op), string(reason)))
		}
		m.decisions = append(m.decisions, row)
	}
	m.degraded = m.counters("freqcap_degraded_total",
		"Decisions that were weaker because a store was out of reach.").WithLabelValues()
	m.problems = m.counters("freqcap_problems_total",
		"Requests that failed, alone or in a batch, over HTTP or gRPC, by HTTP status.", "status")
	for _, kind := range faultKinds {
		m.Problems(int(kind), 0)
	}
	m.verdicts = m.counters("freqcap_policy_verdicts_total",
		"What each policy said of the consumes that it matched.", "policy", "verdict")
	m.durations = m.factory.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "freqcap_call_duration_seconds",
		Help:    "Time to answer a decision call.",
		Buckets: prometheus.ExponentialBuckets(0.000125, 2, 14),
	}, []string{"call"})
	return m
}

func (m *Metrics) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return m.factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

// Gauge adds a figure that is read at each scrape. Labels are pairs of name and value.
func (m *Metrics) Gauge(name, help string, read func() float64, labels ...string) {
	fixed := prometheus.Labels{}
	for pair := range slices.Chunk(labels, 2) {
		fixed[pair[0]] = pair[1]
	}
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: fixed}, read)
}

// Handler serves the metrics as text.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Timer returns where the durations of one kind of call go, in seconds.
func (m *Metrics) Timer(call string) prometheus.Observer { return m.durations.WithLabelValues(call) }

// Problems counts requests that failed with this HTTP status. The transport that tells the caller of a failure
// is the one place that counts it.
func (m *Metrics) Problems(status, requests int) {
	m.problems.WithLabelValues(strconv.Itoa(status)).Add(float64(requests))
}

// Observe counts a decision. It leaves an error to the transport, which also sees those that never reach the
// limiter, and knows the status that the caller gets.
func (m *Metrics) Observe(e *request.Event, a *limiter.Answer) {
	if a.Err != nil {
		return
	}
	op, d := cmp.Or(e.Op, wire.OpConsume), &a.Decision
	m.decisions[slices.Index(request.Ops, op)][slices.Index(reasons, d.Reason)].Inc()
	if d.Degraded {
		m.degraded.Inc()
	}
	if op != wire.OpConsume || a.Repeat {
		return
	}
	for i := range d.Limits {
		v := m.verdictsOf(d.Limits[i].Policy)
		switch {
		case !slices.Contains(a.Refusing, i):
			v.agreed.Inc()
		case d.Limits[i].Shadow:
			v.wouldRefuse.Inc()
		default:
			v.refused.Inc()
		}
	}
}

func (m *Metrics) verdictsOf(policy string) *verdicts {
	found, known := m.byPolicy.Load(policy)
	if !known {
		found, _ = m.byPolicy.LoadOrStore(policy, &verdicts{m.verdicts.WithLabelValues(policy, "agreed"),
			m.verdicts.WithLabelValues(policy, "refused"), m.verdicts.WithLabelValues(policy, "would_refuse")})
	}
	v, _ := found.(*verdicts)
	return v
}
