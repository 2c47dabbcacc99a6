package admin

import (
	"cmp"
	"strconv"

	"github.com/freqcap/freqcap/internal/fault"
)

// The sizes of a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

// Paging asks for one page of a list.
type Paging struct {
	// Cursor is the Next of the page before, or empty for the first.
	Cursor string
	// Limit defaults to DefaultPageSize.
	Limit int
}

// Page is part of a list. Next is empty on the last.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"`
}

var errCursor = fault.Invalid.Errorf("cursor must be the value of next from the page before")

// number returns a cursor that is a positive number, or 0 for the first page.
func (p Paging) number() (int64, error) {
	if p.Cursor == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(p.Cursor, 10, 64)
	if err != nil || n < 1 {
		return 0, errCursor
	}
	return n, nil
}

// listing says how to page through rows, of which a caller may see only some.
type listing[Row, Item any] struct {
	// read returns up to n rows that follow the cursor.
	read    func(after Paging, n int) ([]Row, error)
	cursor  func(*Row) string
	visible func(*Row) bool
	item    func(*Row) Item
}

func (l listing[Row, Item]) page(p Paging) (page Page[Item], err error) {
	if p.Limit < 0 || p.Limit > MaxPageSize {
		return page, fault.Invalid.Errorf("limit must be from 1 to %d, not %d", MaxPageSize, p.Limit)
	}
	size := cmp.Or(p.Limit, DefaultPageSize)
	var last *Row
	for n := size + 1; ; n = MaxPageSize {
		rows, err := l.read(p, n)
		if err != nil {
			return page, err
		}
		for i := range rows {
			if !l.visible(&rows[i]) {
				continue
			}
			if len(page.Items) == size {
				page.Next = l.cursor(last)
				return page, nil
			}
			last = &rows[i]
			page.Items = append(page.Items, l.item(last))
		}
		if len(rows) < n {
			return page, nil
		}
		p.Cursor = l.cursor(&rows[n-1])
	}
}
