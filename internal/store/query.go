package store

import (
	"context"
	"database/sql"
	"slices"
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

func (c *conditions) where() string {
	if len(c.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.terms, " AND ")
}

const rowsPerInsert = 250

// insertAll runs "head VALUES … tail" for all the items, many to a statement. Row gives an item's values.
func insertAll[T any](ctx context.Context, s *Store, tx *sql.Tx, head, tail string, items []T, row func(T) ([]any, error)) error {
	for chunk := range slices.Chunk(items, rowsPerInsert) {
		var args []any
		tuples := make([]string, len(chunk))
		for i, item := range chunk {
			values, err := row(item)
			if err != nil {
				return err
			}
			tuples[i] = s.tuple(len(args), len(values))
			args = append(args, values...)
		}
		if _, err := tx.ExecContext(ctx, head+" VALUES "+strings.Join(tuples, ",")+" "+tail, args...); err != nil {
			return err
		}
	}
	return nil
}

// tuple returns n placeholders in brackets, to follow those already used.
func (s *Store) tuple(used, n int) string {
	marks := make([]string, n)
	for i := range marks {
		// SQLite finds each numbered placeholder by a linear search.
		if marks[i] = "?"; s.pool != nil {
			marks[i] = "$" + strconv.Itoa(used+i+1)
		}
	}
	return "(" + strings.Join(marks, ",") + ")"
}
