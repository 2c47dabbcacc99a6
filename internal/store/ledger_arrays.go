package store

// These functions turn rows into an array for each column, in which they travel to Postgres.

func idArrays(ids []CounterID) []any {
	series, keys := make([]int64, len(ids)), make([][]byte, len(ids))
	for i, id := range ids {
		series[i], keys[i] = id.Series, []byte(id.Key)
	}
	return []any{series, keys}
}

func chargeIDArrays(ids []ChargeID) []any {
	n := len(ids)
	series, keys, times, numbers := make([]int64, n), make([][]byte, n), make([]int64, n), make([]int64, n)
	for i, id := range ids {
		series[i], keys[i], times[i], numbers[i] = id.Series, []byte(id.Key), id.At, id.ID
	}
	return []any{series, keys, times, numbers}
}

func amendmentArrays(amendments []Amendment) []any {
	ids, deltas := make([]ChargeID, len(amendments)), make([]int64, len(amendments))
	for i, a := range amendments {
		ids[i], deltas[i] = a.ChargeID, a.Delta
	}
	return append(chargeIDArrays(ids), deltas)
}

func staleArrays(rows []StaleRow) []any {
	series, keys, marks := make([]int64, len(rows)), make([][]byte, len(rows)), make([]int64, len(rows))
	for i, r := range rows {
		series[i], keys[i], marks[i] = r.Series, []byte(r.Key), r.Mark
	}
	return []any{series, keys, marks}
}

func counterArrays(counters []Counter) []any {
	n := len(counters)
	series, shapes, ends, eras := make([]int64, n), make([]int64, n), make([]int64, n), make([]int64, n)
	keys, states := make([][]byte, n), make([][]byte, n)
	for i, c := range counters {
		series[i], keys[i], shapes[i], states[i], ends[i], eras[i] = c.Series, []byte(c.Key), c.Shape, []byte(c.State), c.Ends, c.Era
	}
	return []any{series, keys, shapes, states, ends, eras}
}

func chargeArrays(charges []Charge) []any {
	n := len(charges)
	series, keys, degraded := make([]int64, n), make([][]byte, n), make([]bool, n)
	numbers, texts := make([]int64, 12*n), make([]string, 6*n)
	for i := range charges {
		c := &charges[i]
		series[i], keys[i], degraded[i] = c.Series, []byte(c.Key), c.Degraded
		for column, number := range c.numbers() {
			numbers[column*n+i] = number
		}
		for column, text := range c.texts() {
			texts[column*n+i] = text
		}
	}
	arrays := []any{series, keys}
	for ; len(numbers) > 0; numbers = numbers[n:] {
		arrays = append(arrays, numbers[:n])
	}
	for arrays = append(arrays, degraded); len(texts) > 0; texts = texts[n:] {
		arrays = append(arrays, texts[:n])
	}
	return arrays
}
