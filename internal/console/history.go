package console

import (
	"strings"

	"github.com/freqcap/freqcap/internal/admin"
)

const pageSize = 50

func (v *visit) paging() admin.Paging { return admin.Paging{Cursor: v.Get("cursor"), Limit: pageSize} }

func (c *Console) history(v *visit) error {
	page, err := c.admin.History(v.ctx(), v.Caller, admin.HistoryFilter{Kind: v.Get("kind"),
		Name: strings.TrimSpace(v.Get("name")), Author: strings.TrimSpace(v.Get("author")), Paging: v.paging()})
	if err != nil {
		return err
	}
	return v.show("history", struct {
		admin.Page[admin.Entry]
		Kinds []string
	}{page, admin.Kinds})
}
