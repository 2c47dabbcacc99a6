package api

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/wire"
)

// query reads a request's parameters, and keeps the first mistake for done.
type query struct {
	values url.Values
	known  []string
	err    error
}

func readQuery(r *http.Request) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		err = fault.Invalid.Errorf("the query cannot be read: %v", err)
	}
	return &query{values: values, err: err}
}

// done returns the first mistake. A parameter that nothing read is one: a misspelt dry_run must not save.
func (q *query) done() error {
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		if !slices.Contains(q.known, name) {
			q.fail("%.40q is not a parameter of this call, which takes %s", name, cmp.Or(strings.Join(q.known, ", "), "none"))
		}
	}
	return q.err
}

func (q *query) fail(format string, args ...any) {
	q.err = cmp.Or(q.err, fault.Invalid.Errorf(format, args...))
}

func (q *query) list(name string) []string {
	q.known = append(q.known, name)
	return q.values[name]
}

func (q *query) text(name string) string {
	if len(q.list(name)) > 1 {
		q.fail("%s is given more than once", name)
	}
	return q.values.Get(name)
}

// number returns 0 if the parameter is absent.
func (q *query) number(name string) int {
	text := cmp.Or(q.text(name), "0")
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		q.fail("%s must be a whole number, not %.40q", name, text)
	}
	return int(n)
}

// flag is true for a parameter that is given with no value.
func (q *query) flag(name string) bool {
	text := cmp.Or(q.text(name), strconv.FormatBool(q.values.Has(name)))
	on, err := strconv.ParseBool(text)
	if err != nil {
		q.fail("%s must be true or false, not %.40q", name, text)
	}
	return on
}

// instant returns the zero time if the parameter is absent.
func (q *query) instant(name string) wire.Time {
	text := q.text(name)
	t, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		q.fail("%s must be a time such as 2027-01-04T09:30:00Z, with any + written as %%2B, not %.40q", name, text)
	}
	return wire.Time{Time: t}
}

func (q *query) paging() admin.Paging {
	return admin.Paging{Cursor: q.text("cursor"), Limit: q.number("limit")}
}

func (q *query) target() admin.Target {
	return admin.Target{Policy: q.text("policy"), Key: q.list("key")}
}

func (q *query) exceptionFilter() admin.ExceptionFilter {
	return admin.ExceptionFilter{Policy: q.text("policy"), Key: q.list("key"), Ended: q.flag("ended"), Paging: q.paging()}
}

// pathName returns the {name} of the path. No name holds a %, so it does no harm that chi may have unescaped it already.
func pathName(r *http.Request) string {
	raw := chi.URLParam(r, "name")
	name, _ := url.PathUnescape(raw)
	return cmp.Or(name, raw)
}

// readBodyOnly is readJSON for a call that takes no parameters.
func readBodyOnly(r *http.Request, into any) error {
	return cmp.Or(readQuery(r).done(), readJSON(r, into))
}

func readBulk[T any](r *http.Request) (admin.Bulk[T], error) {
	q := readQuery(r)
	bulk := admin.Bulk[T]{DryRun: q.flag("dry_run")}
	err := cmp.Or(q.done(), readJSON(r, &bulk))
	return bulk, err
}
