package audit

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
)

// Texts returns the cells as text.
func (r Row) Texts() []string {
	texts := make([]string, len(r.Cells))
	for i, cell := range r.Cells {
		if texts[i] = fmt.Sprint(cell); cell == nil {
			texts[i] = ""
		} else if number, ok := cell.(float64); ok {
			texts[i] = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return texts
}

// CSV returns the table with a header. Text that a spreadsheet would run as a formula gets an
// apostrophe in front, and a byte order mark tells it that the file is UTF-8.
func (r *Report) CSV() []byte {
	file := bytes.NewBufferString("\uFEFF")
	records := [][]string{make([]string, len(r.Columns))}
	for i, column := range r.Columns {
		records[0][i] = column.Name
	}
	for _, row := range r.Rows {
		texts := row.Texts()
		for i := range texts {
			texts[i] = defuse(texts[i])
		}
		records = append(records, texts)
	}
	_ = csv.NewWriter(file).WriteAll(records) // a buffer takes everything
	return file.Bytes()
}

// defuse also guards what follows a semicolon, a tab or a line end, at which a spreadsheet in
// another locale would start a cell.
func defuse(text string) string {
	var safe strings.Builder
	starts := true
	for _, r := range text {
		if starts && strings.ContainsRune("=+-@＝＋－＠", r) {
			safe.WriteByte('\'')
		}
		safe.WriteRune(r)
		starts = strings.ContainsRune(";\t\r\n", r) || starts && (r == ' ' || r == '"')
	}
	return safe.String()
}
