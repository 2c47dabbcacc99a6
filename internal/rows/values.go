package rows

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/freqcap/freqcap/internal/request"
)

var (
	thousands       = regexp.MustCompile(`^[1-9]\d{0,2}([,_' \x{a0}\x{202f}]\d{3})+$`)
	thousandsOrPart = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	commaThousands  = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3}){1,5}$`)
	notDigits       = regexp.MustCompile(`\D`)
)

// HasThousands reports whether text is a number written as 1,000 is.
func HasThousands(text string) bool {
	return strings.Contains(text, ",") && commaThousands.MatchString(text)
}

// Whole reads a whole number, which may be written 1,000 or 12.0. With decimalComma, 1,000 is ambiguous.
func Whole(field, text string, decimalComma bool) (int64, error) {
	plain := text
	if len(text) >= len("1,000") {
		if thousandsOrPart.MatchString(text) && (decimalComma || strings.Contains(text, ".")) {
			return 0, fmt.Errorf("%s %q may be thousands or a fraction; write digits only", field, text)
		}
		if thousands.MatchString(text) {
			plain = notDigits.ReplaceAllString(text, "")
		}
	}
	n, ok := request.Typed(plain).(int64)
	if !ok {
		return 0, fmt.Errorf("%s must be a plain whole number, not %.40q", field, text)
	}
	return n, nil
}

var (
	roundedNumber    = regexp.MustCompile(`^\d([.,]\d+)?E\+[1-9]\d$`)
	spreadsheetError = regexp.MustCompile(`^#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|####+)$`)
)

// checkIntact refuses what a spreadsheet leaves in place of a value.
func checkIntact(column, cell string) error {
	switch {
	case strings.Contains(cell, "E+") && roundedNumber.MatchString(cell):
		return fmt.Errorf("%.60s %q was rounded by a spreadsheet and has lost digits; export it again with that column as text", column, cell)
	case strings.HasPrefix(cell, "#") && spreadsheetError.MatchString(cell):
		return fmt.Errorf("%.60s %.20q is a spreadsheet's error, not a value; correct the cell or empty it", column, cell)
	}
	return nil
}
