package store

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"
	"strings"
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect runs a query and returns what scan makes of each row. Its error is classified.
func collect[T any](ctx context.Context, db querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, classify(err)
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, classify(err)
		}
		all = append(all, one)
	}
	return all, classify(rows.Err())
}

// collectOne is collect for a query that gives exactly one row.
func collectOne[T any](
	ctx context.Context, db querier, scan func(*sql.Rows) (T, error), query string, args ...any,
) (one T, err error) {
	all, err := collect(ctx, db, scan, query, args...)
	if err != nil {
		return one, err
	}
	if len(all) == 0 {
		return one, sql.ErrNoRows
	}
	return all[0], nil
}

func scanOne[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// changes returns how many rows a statement changed. Its error is classified.
func changes(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, classify(err)
	}
	return result.RowsAffected()
}

// conditions builds a WHERE clause.
type conditions struct {
	terms []string
	args  []any
}

// add requires a term, in which each ? stands for the next of args.
func (c *conditions) add(term string, args ...any) {
	for _, arg := range args {
		c.args = append(c.args, arg)
		term = strings.Replace(term, "?", "$"+strconv.Itoa(len(c.args)), 1)
	}
	c.terms = append(c.terms, term)
}

// addIf is add, where wanted.
func (c *conditions) addIf(wanted bool, term string, args ...any) {
	if wanted {
		c.add(term, args...)
	}
}

// addIn requires a column to hold one of some values. Nil values require nothing, and none match no row.
func addIn[T any](c *conditions, column string, values []T, arg func(T) any) {
	if values == nil {
		return
	}
	marks := make([]string, len(values))
	for i, value := range values {
		c.args = append(c.args, arg(value))
		marks[i] = "$" + strconv.Itoa(len(c.args))
	}
	c.terms = append(c.terms, column+" IN ("+cmp.Or(strings.Join(marks, ","), "NULL")+")")
}

func asText(text string) any        { return text }
func asBytes[T ~string](text T) any { return []byte(text) }

func (c *conditions) where() string {
	if len(c.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.terms, " AND ")
}
