package main

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/freqcap/freqcap/internal/admin"
)

// listFlags belongs to every command that prints a list which may be long.
type listFlags struct {
	Max uint32 `default:"100" placeholder:"N" help:"Print at most this many; 0 prints all (default: ${default})."`
	output
	remote
}

// list fetches as many pages as were asked for, and prints them as one.
func list[T any](ctx context.Context, t *terminal, f *listFlags, path string, query url.Values, header string, row func(T) []string) error {
	var all admin.Page[T]
	for {
		size := admin.MaxPageSize
		if f.Max > 0 {
			size = min(size, int(f.Max)-len(all.Items))
		}
		query.Set("limit", strconv.Itoa(size))
		query.Set("cursor", all.Next)
		var page admin.Page[T]
		if err := f.call(ctx, http.MethodGet, path, query, nil, &page); err != nil {
			return err
		}
		if all.Items, all.Next = append(all.Items, page.Items...), page.Next; all.Next == "" || len(all.Items) == int(f.Max) {
			break
		}
	}
	return f.show(t, all, func() {
		if table(t, header, all.Items, row); all.Next != "" {
			t.note("There are more; --max 0 prints all.")
		}
	})
}
