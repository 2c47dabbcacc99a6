package store_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/store"
	"github.com/freqcap/freqcap/internal/store/storetest"
)

func TestKeysFromGivesEachSeriesItsOwnLimit(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		ctx, s := t.Context(), db.Migrated()
		var ids []store.CounterID
		var counters []store.Counter
		for series, keys := range map[int64]int{1: 2, 2: 5, 4: 2, 1500: 1} {
			for i := range keys {
				for _, subject := range []string{"u1", "u10"} {
					id := store.CounterID{Series: series, Key: policy.KeyOf(subject, fmt.Sprint(i))}
					ids, counters = append(ids, id), append(counters, store.Counter{CounterID: id, Shape: 1, State: "1", Ends: 1})
				}
			}
		}
		books, _, err := s.OpenBooks(ctx, store.Opening{Rows: ids, Lock: true})
		if err == nil {
			err = books.Commit(ctx, &store.Writes{Rows: counters})
			books.Close(ctx)
		}
		if err != nil {
			t.Fatal(err)
		}
		series := make([]int64, 2000)
		for i := range series {
			series[i] = int64(len(series) - i)
		}
		found, err := s.KeysFrom(ctx, series, "u1", 3)
		got := map[int64]int{}
		for _, id := range found {
			got[id.Series]++
		}
		if want := (map[int64]int{1: 2, 2: 3, 4: 2, 1500: 1}); err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}
