package replay

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"unicode"

	"github.com/freqcap/freqcap/internal/request"
	"github.com/freqcap/freqcap/internal/rows"
	"github.com/freqcap/freqcap/wire"
)

// requestFields are the fields of a request that setField reads.
var requestFields = []string{"op", "action", "subject", "id", "cost", "max_wait_ms", "partial", "policy", "attrs"}

// setField sets a field of r from bare text, which for attrs is a JSON object.
// With decimalComma, 1,000 is ambiguous.
func setField(r *wire.Request, field, text string, decimalComma bool) (err error) {
	switch field {
	case "op":
		r.Op = wire.Op(strings.ToLower(text))
	case "action":
		r.Action = text
	case "subject":
		r.Subject = text
	case "id":
		r.ID = text
	case "cost":
		r.Cost = new(int64)
		*r.Cost, err = rows.Whole(field, text, decimalComma)
	case "max_wait_ms":
		r.MaxWaitMS, err = rows.Whole(field, text, decimalComma)
	case "partial":
		if r.Partial, err = strconv.ParseBool(text); err != nil {
			return fmt.Errorf("partial must be true or false, not %.40q", text)
		}
	case "policy":
		r.Policy = strings.FieldsFunc(text, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
	case "attrs":
		return addAttrs(r, text)
	}
	return err
}

func addAttrs(r *wire.Request, object string) error {
	attrs, err := request.ParseAttrs([]byte(object))
	if err != nil {
		return fmt.Errorf("attrs: %w", err)
	}
	maps.Copy(attrs, r.Attrs)
	r.Attrs = attrs
	return nil
}

// typed is request.Typed, with true and false also as spreadsheets and Python write them.
func typed(text string) any {
	switch text {
	case "TRUE", "True":
		return true
	case "FALSE", "False":
		return false
	}
	return request.Typed(text)
}
