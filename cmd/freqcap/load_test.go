package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freqcap/freqcap/internal/admin"
)

func TestALongFileIsCheckedWholeBeforeAnyIsStored(t *testing.T) {
	m := startManaged(t)
	m.expect(renameFile(1), "apply -", 0)
	file := []byte("\ufeff\r\n")
	for i := range admin.MaxBulk + 1 {
		file = fmt.Appendf(file, `{"policy": "rename", "key": %d, "limit": "unlimited", "reason": "paid"}`+"\r\n", i)
	}
	for last, says := range map[string]string{
		`{"polcy": 1}`:                     "unknown field /polcy",
		`{"policy": "rename", "key": "u"}`: "limit is required",
		`{"policy": "rename", "key": "0"}`: "line 2 has the same policy and key",
	} {
		m.expect(string(file)+last, "overrides load -", 2, "line 10003: "+says)
	}
	m.expect(string(file), "overrides load - --dry-run", 0, "10001 would be")
	m.expect("", "overrides", 0, "There are none.")
	m.expect(string(file), "overrides load -", 0, "Stored 10001.")
	if n := strings.Count(m.expect("", "overrides list rename --max 0", 0), "unlimited"); n != admin.MaxBulk+1 {
		t.Errorf("listed %d overrides", n)
	}
}

func TestLoadingASpreadsheet(t *testing.T) {
	m := startManaged(t)
	m.expect(renameFile(1)+"  - {name: pair, action: send, by: [subject, attrs.to], limit: 1, per: 1h, algorithm: fixed}\n", "apply -", 0)
	const sheet = "\ufeffPartners;;;;\r\n\r\nPolicy;KEY 2; Key ;Limit;Until\r\n;;007;1 000;31.12.2150\r\n;;;;\r\npair;bob;ann;Unlimited;\r\n"
	m.expect(sheet, "overrides load - --policy rename --reason deal", 0, "Stored 2.")
	m.expect("", "overrides list rename 007", 0, " 1000 ", "2150-12-31 00:00:00", "deal")
	m.expect("", "overrides list pair ann bob", 0, "unlimited")
	m.expect("key\nspammer\n", "bans load - --policy rename --reason spam", 0, "Stored 1.")
	m.expect("", "consume rename spammer", 1, "Banned")

	for file, says := range map[string]string{
		"key;limit\nu;1,000\n":              "line 2: limit \"1,000\" may be thousands or a fraction",
		"key,limit\nu,010\n":                "line 2: limit must be a plain whole number",
		"key,limit\nu,1,000\n":              "line 2: \"000\" is in column 3",
		"key,limit,until\nu,1,03/04/2150\n": "line 2: time \"03/04/2150\" is ambiguous",
		"key,limit\n1.23E+11,1\n":           "rounded by a spreadsheet",
		"key,limit\ncaf\xe9,1\n":            "line 2: this is not UTF-8",
		"key,limit,untl\nu,1,\n":            `line 1: unknown column "untl"`,
		"key,key 3\na,c\n":                  `unknown column "key 3"`,
		"user,limit\nu,1\n":                 "no header names key",
	} {
		m.expect(file, "overrides load - --policy rename --reason r", 2, says)
	}
}

func TestLongRowsTravelInMoreParts(t *testing.T) {
	m := startManaged(t)
	m.expect(renameFile(1), "apply -", 0)
	file := []byte("key\n")
	for i := range 9000 {
		file = fmt.Appendf(file, "u%d\n", i)
	}
	m.expect(string(file), "bans load - --dry-run --policy rename --reason "+strings.Repeat("x", admin.MaxReasonBytes), 0, "9000 would be")
}
