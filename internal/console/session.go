package console

import (
	"context"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/fault"
)

const (
	// A network may try wrongKeyBurst wrong keys, and then one for each wrongKeyEvery.
	wrongKeyBurst = 10
	wrongKeyEvery = 6 * time.Second
	maxNetworks   = 10_000
)

// How long the database may take over a session: usually, and if it failed its last check.
const (
	sessionPatience = 5 * time.Second
	outagePatience  = 500 * time.Millisecond
)

var (
	errTooManyKeys = fault.Kind(http.StatusTooManyRequests).Errorf("too many wrong keys have come from your network; wait a minute, and check the key")
	errNoDatabase  = fault.Unavailable.Errorf("the database is out of reach, and the console needs it. " +
		"Decisions are still answered, though some may be degraded")
)

// askSession does work on a session. Every page starts with some, so none waits long for a database that hangs.
func (c *Console) askSession(v *visit, work func(context.Context) error) error {
	patience := sessionPatience
	if !c.config.Health().Database {
		patience = outagePatience
	}
	ctx, cancel := context.WithTimeout(v.ctx(), patience)
	defer cancel()
	err := work(ctx)
	if fault.KindOf(err) == fault.Unavailable {
		return errNoDatabase
	}
	return err
}

// recognise sets the visit's Caller, or returns an Unauthenticated fault.
func (c *Console) recognise(v *visit) error {
	return c.askSession(v, func(ctx context.Context) (err error) {
		v.Caller, err = c.admin.SignedIn(ctx, v.cookie(sessionCookie))
		return err
	})
}

func (c *Console) signInPage(v *visit) error {
	if err := v.readForm(); err != nil {
		return err
	}
	return v.show("signin", nil)
}

// signIn admits a right key whatever came before it, or one guesser behind a proxy would lock everybody out.
func (c *Console) signIn(v *visit) error {
	if err := v.readForm(); err != nil {
		return err
	}
	var token string
	err := c.askSession(v, func(ctx context.Context) (err error) {
		token, err = c.admin.SignIn(ctx, strings.TrimSpace(v.r.PostForm.Get("key")))
		return err
	})
	if fault.KindOf(err) == fault.Unauthenticated && !c.wrongKeys.allow(v.r.RemoteAddr, v.now) {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(wrongKeyEvery.Seconds())))
		err = errTooManyKeys
	}
	if kind := fault.KindOf(err); err != nil && kind != fault.Internal {
		return v.showAs(int(kind), "signin", fault.Problem(err).Detail)
	} else if err != nil {
		return err
	}
	v.setCookie(sessionCookie, token, admin.SessionLife)
	return v.goTo(v.Back("/"), "")
}

// signOut makes the browser forget its session even if the database cannot be told.
func (c *Console) signOut(v *visit) error {
	token := v.cookie(sessionCookie)
	v.setCookie(sessionCookie, "", 0)
	if token != "" {
		if err := c.askSession(v, func(ctx context.Context) error { return c.admin.SignOut(ctx, token) }); err != nil {
			return err
		}
	}
	return v.goTo("/sign-in", "You are signed out.")
}

// wrongKeys counts failed sign-ins by IPv4 address or IPv6 /64.
type wrongKeys struct {
	mutex     sync.Mutex
	byNetwork map[netip.Prefix]*rate.Limiter
}

func (w *wrongKeys) allow(peer string, now time.Time) bool {
	parsed, _ := netip.ParseAddrPort(peer) // peers with no IP address share the zero network
	address := parsed.Addr().Unmap()
	network, _ := address.Prefix(min(64, address.BitLen()))
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.byNetwork[network] == nil {
		if w.byNetwork == nil || len(w.byNetwork) >= maxNetworks {
			w.byNetwork = map[netip.Prefix]*rate.Limiter{}
		}
		w.byNetwork[network] = rate.NewLimiter(rate.Every(wrongKeyEvery), wrongKeyBurst)
	}
	return w.byNetwork[network].AllowN(now, 1)
}
