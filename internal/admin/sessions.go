package admin

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/store"
)

// SessionLife is how long a sign-in lasts.
const SessionLife = 12 * time.Hour

// maxSessions bounds the sessions of one API key. One more ends the oldest.
const maxSessions = 100

var errNoSession = fault.Unauthenticated.Errorf("you are not signed in, or your session has ended")

// SignIn exchanges the secret of an API key for the token of a session, which every replica accepts.
// The token says nothing of the secret. The key must be a viewer's or stronger.
func (a *Admin) SignIn(ctx context.Context, secret string) (token string, err error) {
	caller, ok := a.catalog.Authenticate(secret)
	if !ok {
		return "", fault.Unauthenticated.Errorf("this API key is unknown or has been revoked")
	}
	if err := require(caller, catalog.RoleViewer); err != nil {
		return "", err
	}
	token, now := rand.Text(), a.now()
	session := store.Session{Hash: catalog.HashSecret(token), KeyID: caller.ID, Ends: now + SessionLife.Milliseconds()}
	return token, a.store.AddSession(ctx, session, now, maxSessions-1)
}

// SignedIn returns the holder of a session. After sign-out, expiry or the revocation of its key,
// the error is an Unauthenticated fault.
func (a *Admin) SignedIn(ctx context.Context, token string) (*catalog.Caller, error) {
	if token == "" {
		return nil, errNoSession
	}
	id, err := a.store.SessionKey(ctx, catalog.HashSecret(token), a.now())
	if err != nil {
		return nil, err
	}
	if _, known := a.catalog.CallerByID(id); id != 0 && !known { // another replica may have made the key just now
		if _, err := a.inForce(ctx); err != nil {
			return nil, err
		}
	}
	if caller, ok := a.catalog.CallerByID(id); ok {
		return caller, nil
	}
	return nil, errNoSession
}

// SignOut ends a session on every replica.
func (a *Admin) SignOut(ctx context.Context, token string) error {
	return a.store.EndSession(ctx, catalog.HashSecret(token))
}
