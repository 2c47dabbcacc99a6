package api

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/audit"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/policy"
)

const subjectsPath = "/v1/subjects/"

// insightRoutes adds the calls that look back at what was decided.
func (a *API) insightRoutes(r chi.Router) {
	r.Get(subjectsPath+"{subject}", a.manage(a.explain))
	r.Delete(subjectsPath+"{subject}", a.manage(a.erase))
	r.Get("/v1/reports", a.manage(a.listReports))
	r.Get("/v1/reports/{name}", a.manage(a.getReport))
	r.Get("/v1/traffic", a.manage(a.getTraffic))
	r.Get("/v1/actions", a.manage(a.listActions))
}

// pathSubject goes by the path as net/http unescaped it, exactly once, which chi's parameter is not.
func pathSubject(r *http.Request) string { return strings.TrimPrefix(r.URL.Path, subjectsPath) }

func (q *query) span() audit.Span {
	return audit.Span{From: q.instant("from"), Until: q.instant("until")}
}

func (a *API) explain(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	asked := audit.ExplainQuery{Subject: pathSubject(r), Policy: q.text("policy"), Before: q.instant("before"), Limit: q.number("limit")}
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Explain(r.Context(), caller, asked)
}

func (a *API) erase(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	erasure := audit.Erasure{Subject: pathSubject(r), AnyKey: q.flag("any_key"), Reason: q.text("reason")}
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Erase(r.Context(), caller, erasure)
}

func (a *API) listReports(r *http.Request, caller *catalog.Caller) (any, error) {
	if err := readQuery(r).done(); err != nil {
		return nil, err
	}
	return a.admin.Reports(r.Context(), caller)
}

func (a *API) getReport(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	asked := audit.ReportQuery{Name: pathName(r), Span: q.span(), Policy: q.text("policy"), Attribute: q.text("attribute"), Limit: q.number("limit")}
	format := q.text("format")
	if format != "" && format != "json" && format != "csv" {
		q.fail("format must be json or csv, not %.40q", format)
	}
	if err := q.done(); err != nil {
		return nil, err
	}
	report, err := a.admin.Report(r.Context(), caller, asked)
	if format == "csv" || format == "" && strings.HasPrefix(r.Header.Get("Accept"), "text/csv") {
		return Raw{ContentType: "text/csv; charset=utf-8", Body: report.CSV()}, err
	}
	return report, err
}

func (a *API) getTraffic(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	asked := audit.TrafficQuery{Span: q.span(), Policy: q.text("policy")}
	if step := q.text("step"); step != "" {
		var err error
		if asked.StepMS, err = policy.ParseDuration(step); err != nil {
			q.fail("step: %v", err)
		}
	}
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Traffic(r.Context(), caller, asked)
}

func (a *API) listActions(r *http.Request, caller *catalog.Caller) (any, error) {
	q := readQuery(r)
	filter := admin.ActionFilter{Span: q.span(), NoPolicy: q.flag("no_policy")}
	if err := q.done(); err != nil {
		return nil, err
	}
	return a.admin.Actions(r.Context(), caller, filter)
}
