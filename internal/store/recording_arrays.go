package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// insertArrays is insertAll for rows that are written all the time. On Postgres they travel as an
// array for each column, so that one prepared statement serves any number of them.
func insertArrays[T any](ctx context.Context, s *Store, tx *sql.Tx, head, tail string, items []T, row func(T) ([]any, error)) error {
	if s.pool == nil || len(items) == 0 {
		return insertAll(ctx, s, tx, head, tail, items, row)
	}
	rows := make([][]any, len(items))
	for i, item := range items {
		var err error
		if rows[i], err = row(item); err != nil {
			return err
		}
	}
	arrays, marks := make([]any, len(rows[0])), make([]string, len(rows[0]))
	for i, first := range rows[0] {
		var kind string
		switch first.(type) {
		case int64:
			arrays[i], kind = column[int64](rows, i), "bigint"
		case *int64:
			arrays[i], kind = column[*int64](rows, i), "bigint"
		case bool:
			arrays[i], kind = column[bool](rows, i), "boolean"
		case []byte:
			arrays[i], kind = column[[]byte](rows, i), "bytea"
		default:
			arrays[i], kind = column[string](rows, i), "text"
		}
		marks[i] = fmt.Sprintf("$%d::%s[]", i+1, kind)
	}
	_, err := tx.ExecContext(ctx, head+" SELECT * FROM unnest("+strings.Join(marks, ", ")+") "+tail, arrays...)
	return err
}

func column[T any](rows [][]any, i int) []T {
	values := make([]T, len(rows))
	for n, row := range rows {
		values[n] = row[i].(T)
	}
	return values
}
