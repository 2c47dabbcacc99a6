package console

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/replay"
)

const (
	sessionCookie = "freqcap_session"
	noticeCookie  = "freqcap_notice"
	// The script sets these two.
	zoneCookie  = "freqcap_zone"
	themeCookie = "freqcap_theme"

	// scriptHeader marks a request that the script makes. It is told where to go, and not redirected.
	scriptHeader = "Freqcap-Script"

	maxFormBytes   = 1 << 20
	maxUploadBytes = 64 << 20
)

// visit is one request for a page. Templates see it with the page's own data in Data.
type visit struct {
	console *Console
	w       http.ResponseWriter
	r       *http.Request
	now     time.Time

	// Caller is nil if nobody is signed in.
	Caller *catalog.Caller
	Zone   *time.Location
	Notice string
	Data   any
}

func (c *Console) newVisit(w http.ResponseWriter, r *http.Request) *visit {
	v := &visit{console: c, w: w, r: r, now: c.config.Clock(), Zone: time.UTC}
	if zone, err := replay.Zone(v.cookie(zoneCookie)); err == nil {
		v.Zone = zone
	}
	return v
}

func (v *visit) ctx() context.Context { return v.r.Context() }

func (v *visit) posted() bool { return v.r.Method == http.MethodPost }

func (v *visit) scripted() bool { return v.r.Header.Get(scriptHeader) != "" }

// readForm reads the query and the body. Only somebody who may change policies can upload a file.
func (v *visit) readForm() error {
	most := int64(maxFormBytes)
	kind, _, _ := mime.ParseMediaType(v.r.Header.Get("Content-Type"))
	upload := kind == "multipart/form-data"
	if upload && v.Can(catalog.RoleEditor) {
		most += maxUploadBytes
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, most)
	err := v.r.ParseForm()
	if upload && err == nil {
		err = v.r.ParseMultipartForm(maxFormBytes)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.TooLarge.Errorf("a form may hold %d MB and an event file %d MB; freqcap replay takes larger files", maxFormBytes>>20, maxUploadBytes>>20)
	}
	if err != nil {
		return fault.Invalid.Errorf("the form or the address could not be read")
	}
	return nil
}

// Get returns a value of the form or the query.
func (v *visit) Get(name string) string { return v.r.Form.Get(name) }

// number returns a whole number of the form, or 0.
func (v *visit) number(name string) int {
	n, _ := strconv.Atoi(v.Get(name)) // admin refuses 0 where a number is needed
	return n
}

// id returns the ID in the path, or 0, which nothing has.
func (v *visit) id() int64 {
	id, _ := strconv.ParseInt(v.r.PathValue("id"), 10, 64)
	return id
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(name)
	if err != nil {
		return ""
	}
	text, _ := url.PathUnescape(cookie.Value)
	return text
}

// secure reports whether the browser speaks TLS. Behind a proxy the headers tell; a false claim harms only its maker.
func (v *visit) secure() bool {
	return v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(v.r.Header.Get("Origin"), "https:")
}

// setCookie keeps a value from scripts and from other sites. An empty one removes the cookie.
func (v *visit) setCookie(name, value string, life time.Duration) {
	cookie := http.Cookie{Name: name, Value: url.PathEscape(value), Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: v.secure(), SameSite: http.SameSiteLaxMode}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v.w, &cookie)
}

// show answers with a page.
func (v *visit) show(page string, data any) error { return v.showAs(http.StatusOK, page, data) }

func (v *visit) showAs(status int, page string, data any) error {
	if !v.scripted() {
		if v.Notice = v.cookie(noticeCookie); v.Notice != "" {
			v.setCookie(noticeCookie, "", 0)
		}
	}
	var html bytes.Buffer
	if err := v.console.pages()[page].Execute(&html, v.With(data)); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = html.WriteTo(v.w) // the browser has gone
	return nil
}

// download answers with a file to save.
func (v *visit) download(name, contentType string, content []byte) error {
	v.w.Header().Set("Content-Type", contentType)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	_, _ = v.w.Write(content) // the browser has gone
	return nil
}

// goTo sends the browser to a page, which shows the notice if there is one.
func (v *visit) goTo(address, notice string) error {
	if notice != "" {
		v.setCookie(noticeCookie, notice, time.Minute)
	}
	v.w.Header().Set("Location", address)
	if v.scripted() {
		v.w.WriteHeader(http.StatusNoContent)
	} else {
		v.w.WriteHeader(http.StatusSeeOther)
	}
	return nil
}

// Back returns the page that the form names to return to, if it is one of ours, or else the fallback.
func (v *visit) Back(fallback string) string {
	back := v.Get("back")
	if _, err := url.Parse(back); err != nil || !strings.HasPrefix(back, "/") || strings.HasPrefix(back, "//") || strings.Contains(back, `\`) {
		return fallback
	}
	return back
}

func (v *visit) fail(err error) {
	if fault.KindOf(err) == fault.Unauthenticated && !v.posted() && !v.scripted() {
		address := "/sign-in"
		if v.Here() != "/" {
			address = link(address, "back", v.Here())
		}
		_ = v.goTo(address, "")
		return
	}
	problem := fault.Problem(err)
	if fault.KindOf(err) == fault.Internal && v.ctx().Err() == nil {
		v.console.config.Log.Error("a console page failed", "route", v.r.Pattern, "error", err)
	}
	if v.showAs(problem.Status, "problem", problem) != nil {
		http.Error(v.w, problem.Detail, problem.Status)
	}
}

// correctable reports whether the person can get past err by changing what they typed.
func correctable(err error) bool {
	kind := fault.KindOf(err)
	return kind == fault.Invalid || kind == fault.Conflict || kind == fault.NotFound || kind == fault.TooLarge
}

// need keeps a form from somebody whom admin would refuse once they had filled it in.
func (v *visit) need(role catalog.Role) error {
	if !v.Can(role) {
		return fault.Forbidden.Errorf("this needs the role %s, and your key has the role %s", role, v.Caller.Role)
	}
	return nil
}

// Can reports whether the person has this role or a stronger one.
func (v *visit) Can(role catalog.Role) bool { return v.Caller != nil && v.Caller.Is(role) }

// With returns the visit with other data, for a part of a page.
func (v *visit) With(data any) *visit {
	part := *v
	part.Data = data
	return &part
}

// Here returns the address of this page.
func (v *visit) Here() string { return v.r.URL.RequestURI() }

// HereWith returns the address of this page with one value of its query replaced.
func (v *visit) HereWith(name, value string) string {
	query := v.r.URL.Query()
	query.Set(name, value)
	return v.r.URL.EscapedPath() + "?" + query.Encode()
}

// Section returns the first part of the path, which the navigation marks.
func (v *visit) Section() string {
	section, _, _ := strings.Cut(strings.TrimPrefix(v.r.URL.Path, "/"), "/")
	return cmp.Or(map[string]string{"editor": "policies", "new-policy": "policies", "bans": "overrides",
		"set-webhook": "webhooks"}[section], section)
}

// Theme returns "light" or "dark", or "" to follow the system.
func (v *visit) Theme() string { return v.cookie(themeCookie) }

// Demo reports whether the traffic is generated.
func (v *visit) Demo() bool { return v.console.config.Demo }
