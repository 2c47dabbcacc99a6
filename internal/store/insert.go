package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// rowsPerInsert bounds the rows of one statement on SQLite.
const rowsPerInsert = 250

// insertAll runs "head VALUES … tail" for all the items. Row gives an item's values, each of which is
// an int64, a *int64, a bool, a string or a []byte.
func insertAll[T any](ctx context.Context, s *Store, tx *sql.Tx, head, tail string, items []T, row func(T) ([]any, error)) error {
	rows := make([][]any, len(items))
	for i, item := range items {
		var err error
		if rows[i], err = row(item); err != nil {
			return err
		}
	}
	if s.pool != nil && len(rows) > 0 {
		return insertArrays(ctx, tx, head, tail, rows)
	}
	for chunk := range slices.Chunk(rows, rowsPerInsert) {
		// The placeholders have no numbers, as SQLite finds each of those by a linear search.
		tuple := "(?" + strings.Repeat(",?", len(chunk[0])-1) + ")"
		if _, err := tx.ExecContext(ctx, head+" VALUES "+tuple+strings.Repeat(","+tuple, len(chunk)-1)+" "+tail, slices.Concat(chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

// insertArrays sends Postgres an array for each column, so that one short statement serves any number of rows.
func insertArrays(ctx context.Context, tx *sql.Tx, head, tail string, rows [][]any) error {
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
