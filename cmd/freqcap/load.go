package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/rows"
)

const loadHelp = `Nothing is stored unless the whole file is right. A key of several parts has the columns key, key 2 and so on. Times with no offset are local. Either of these will do:`

// exceptionsLoad is what loading overrides and loading bans share.
type exceptionsLoad struct {
	File   string `arg:"" help:"A CSV, TSV or JSON Lines file, or - for standard input."`
	Policy string `placeholder:"NAME" help:"The policy of rows that name none."`
	Reason string `placeholder:"TEXT" help:"The reason of rows that give none."`
	DryRun bool   `help:"Check the file, and store nothing."`
	output
	remote
}

// load has the server check every part of the file, and only then store them.
func load[T any](ctx context.Context, t *terminal, c *exceptionsLoad, path string, common func(*T) *admin.Exception) error {
	file, err := t.readFile(c.File)
	if err != nil {
		return err
	}
	items, lines, err := readItems(file, c, common)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	parts := partsOf(items)
	send := func(dryRun bool) (sent int, err error) {
		query := url.Values{"dry_run": {strconv.FormatBool(dryRun)}}
		for _, part := range parts {
			err := c.call(ctx, http.MethodPost, path, query, admin.Bulk[T]{Items: part}, &admin.Stored{})
			if problem, ok := errors.AsType[*client.Problem](err); ok && len(problem.Errors) > 0 && problem.Errors[0].Line <= len(part) {
				err = fmt.Errorf("%s: line %d: %s", c.File, lines[sent+max(problem.Errors[0].Line-1, 0)], problem.Errors[0].Message)
			}
			if err != nil {
				return sent, err
			}
			sent += len(part)
		}
		return sent, nil
	}
	if _, err := send(true); err != nil {
		return fmt.Errorf("%w\nnothing was stored", err)
	}
	done := "Dry run, nothing stored: %d would be."
	if !c.DryRun {
		if sent, err := send(false); err != nil {
			return fmt.Errorf("%w\nat least %d of %d were stored; it is safe to load the file again", err, sent, len(items))
		}
		done = "Stored %d."
	}
	return c.show(t, admin.Stored{Count: len(items)}, func() { t.line(done, len(items)) })
}

// maxPartBytes is the server's limit on a body, less what surrounds the items.
const maxPartBytes = 8<<20 - 64

// partsOf cuts items into as few calls as the server's limits allow.
func partsOf[T any](items []T) (parts [][]T) {
	for len(items) > 0 {
		n, size := 0, 0
		for ; n < min(len(items), admin.MaxBulk); n++ {
			text, _ := json.Marshal(&items[n]) // the call reports an item that cannot be written
			if size += len(text) + len(","); size > maxPartBytes && n > 0 {
				break
			}
		}
		parts, items = append(parts, items[:n]), items[n:]
	}
	return parts
}

// readItems returns the items of a file, and the line of each.
func readItems[T any](file []byte, c *exceptionsLoad, common func(*T) *admin.Exception) (items []T, lines []int, err error) {
	source, err := rows.Open(bytes.NewReader(file), "policy,key,reason", "key")
	if err != nil {
		return nil, nil, err
	}
	next := source.Text
	if source.Header != nil {
		places, err := keyColumns(source.Header)
		if err != nil {
			return nil, nil, rows.AtLine(source.Line, err)
		}
		next = func() ([]byte, error) { return rowAsJSON(source, places) }
	}
	first := map[string]int{}
	for {
		var item T
		text, err := next()
		if errors.Is(err, io.EOF) {
			return items, lines, nil
		}
		if err = cmp.Or(err, rows.AtLine(source.Line, request.Unmarshal("this line", text, &item))); err != nil {
			return nil, nil, err
		}
		x := common(&item)
		x.Policy, x.Reason = cmp.Or(x.Policy, c.Policy), cmp.Or(x.Reason, c.Reason)
		name := fmt.Sprintf("%q%q", x.Policy, x.Key)
		if line, ok := first[name]; ok {
			return nil, nil, rows.AtLine(source.Line, fmt.Errorf("line %d has the same policy and key; keep one", line))
		}
		first[name], items, lines = source.Line, append(items, item), append(lines, source.Line)
	}
}

var loadColumns = []string{"policy", "key", "limit", "burst", "from", "until", "for", "reason"}

// keyColumns returns where the parts of the key stand in a header, and refuses a column that is unknown or repeated.
func keyColumns(header []string) (places []int, err error) {
	names := make([]string, len(header))
	for i, cell := range header {
		names[i] = rows.Name(cell)
	}
	for part := "key"; slices.Contains(names, part); part = "key_" + strconv.Itoa(len(places)+1) {
		places = append(places, slices.Index(names, part))
	}
	for i, name := range names {
		switch {
		case name == "":
		case slices.Index(names, name) < i:
			return nil, fmt.Errorf("two columns are named %.60q", header[i])
		case !slices.Contains(places, i) && !slices.Contains(loadColumns, name):
			return nil, fmt.Errorf("unknown column %.60q; there are %s, and key 2, key 3 and so on", header[i], strings.Join(loadColumns, ", "))
		}
	}
	return places, nil
}

// rowAsJSON returns the next row of a table as the API takes it.
func rowAsJSON(source *rows.Reader, keyPlaces []int) ([]byte, error) {
	cells, err := source.Cells()
	if err != nil {
		return nil, err
	}
	object := map[string]any{}
	for i, cell := range cells {
		if name := rows.Name(source.Header[i]); name != "" && cell != "" && !slices.Contains(keyPlaces, i) {
			if object[name], err = cellValue(name, cell, source.DecimalComma); err != nil {
				return nil, rows.AtLine(source.Line, err)
			}
		}
	}
	var key []string
	for _, place := range keyPlaces {
		key = append(key, cells[place])
	}
	for len(key) > 0 && key[len(key)-1] == "" { // this row's policy counts by fewer things than another's
		key = key[:len(key)-1]
	}
	object["key"] = key
	text, err := json.Marshal(object)
	if err != nil {
		return nil, rows.AtLine(source.Line, errors.New("this is not UTF-8 text; save the file as UTF-8"))
	}
	return text, nil
}

func cellValue(column, cell string, decimalComma bool) (any, error) {
	switch {
	case column == "limit" && strings.EqualFold(cell, policy.Unlimited.String()):
		return policy.Unlimited, nil
	case column == "limit" || column == "burst":
		return rows.Whole(column, cell, decimalComma)
	case column == "from" || column == "until":
		var instant instantFlag
		err := instant.UnmarshalText([]byte(cell))
		return instant.at, err
	}
	return cell, nil
}
