package counter

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	redisSource = source + "return run(KEYS, ARGV)"
	redisHash   = redis.NewScript(redisSource).Hash()
)

// once is a command that go-redis must not send again, as it otherwise does after a lost reply.
type once struct{ *redis.Cmd }

func (once) NoRetry() bool { return true }

// script is one run of the script on its way to Redis.
type script struct {
	*batch
	// withSource is set once Redis has said that it does not know the script.
	withSource bool
	command    once
}

// send runs the calls in one round trip, and repeats only those that Redis certainly did not
// apply. It returns an error if Redis was out of reach.
func (r *Redis) send(deadline time.Time, calls []*Call) (outage error) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	var scripts []script
	for _, group := range r.bySlot(calls) {
		for len(group) > 0 {
			b, _ := r.batches.Get().(*batch)
			defer r.batches.Put(b)
			group = b.fill(group)
			if len(b.calls) > 0 {
				scripts = append(scripts, script{batch: b})
			}
		}
	}
	client := r.connections.Load()
	for attempt := 0; len(scripts) > 0; attempt++ {
		exchange(ctx, *client, scripts)
		var failure error
		scripts, failure = r.receive(deadline, scripts, attempt)
		outage = cmp.Or(outage, failure)
		if len(scripts) > 0 {
			time.Sleep(pauseAfter(attempt))
		}
	}
	// The script catches this error, so go-redis cannot act on it.
	if slices.ContainsFunc(calls, func(c *Call) bool { return errors.Is(c.Err, errReadOnly) }) {
		outage = errReadOnly
		r.reconnect(client)
	}
	if outage != nil {
		r.reloadSlots()
	}
	return outage
}

func pauseAfter(attempt int) time.Duration { return time.Duration(attempt) * 5 * time.Millisecond }

// receive hands the scripts' replies and errors to their calls, and returns the scripts that are to be sent again.
func (r *Redis) receive(deadline time.Time, scripts []script, attempt int) (again []script, outage error) {
	// A Cluster pipeline follows redirects and redials by itself. If it then loses the reply,
	// a script that ran may still hold the error of the earlier try.
	mayBeStale := r.cluster != nil && len(scripts) > 1
	for _, s := range scripts {
		reply, err := s.command.Slice()
		noScript := redis.HasErrorPrefix(err, "NOSCRIPT")
		switch {
		case err == nil:
			s.settle(reply)
		case (noScript || !mayBeStale && r.notApplied(err, attempt)) && time.Until(deadline) > 2*pauseAfter(attempt):
			s.withSource = s.withSource || noScript
			again = append(again, s)
		case redis.IsTryAgainError(err): // one migrating slot says nothing of the others
			fail(s.calls, errMigrating)
		case r.isOutage(err):
			outage = err
			fail(s.calls, r.classify(err))
		default:
			fail(s.calls, r.classify(err))
		}
	}
	return again, outage
}

// exchange sends the scripts and leaves each reply or error in its command.
func exchange(ctx context.Context, client redis.UniversalClient, scripts []script) {
	for i := range scripts {
		scripts[i].command = scripts[i].newCommand(ctx)
	}
	if len(scripts) == 1 {
		_ = client.Process(ctx, scripts[0].command)
		return
	}
	pipeline := client.Pipeline()
	for _, s := range scripts {
		_ = pipeline.Process(ctx, s.command)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		for _, s := range scripts {
			if s.command.Err() == nil && s.command.Val() == nil {
				s.command.SetErr(err)
			}
		}
	}
}

func (s *script) newCommand(ctx context.Context) once {
	args := append(make([]any, 0, 5+len(s.keyEnds)+len(s.strings)), "evalsha", redisHash, len(s.keyEnds))
	if s.withSource {
		args[0], args[1] = "eval", redisSource
	}
	keys, start := string(s.keys), 0
	for _, end := range s.keyEnds {
		args, start = append(args, keys[start:end]), end
	}
	args = append(args, s.rules, s.numbers)
	for _, text := range s.strings {
		args = append(args, text)
	}
	command := redis.NewCmd(ctx, args...)
	command.SetFirstKeyPos(3)
	return once{command}
}

// notApplied reports whether the script certainly did not run, and may on another try.
func (r *Redis) notApplied(err error, attempt int) bool {
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return attempt == 0
	}
	return redis.HasErrorPrefix(err, "NOSCRIPT") || r.cluster != nil && isRedirect(err)
}

func isRedirect(err error) bool {
	_, moved := redis.IsMovedError(err)
	_, asked := redis.IsAskError(err)
	return moved || asked
}

// classify wraps ErrUnavailable around the error of an outage, and around no other.
func (r *Redis) classify(err error) error {
	// go-redis calls the sentinels unreachable whatever they answered, and gives that error no type.
	fromSentinels := strings.Contains(err.Error(), "all sentinels")
	switch {
	case r.isOutage(err):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case r.cluster == nil && (isRedirect(err) || redis.HasErrorPrefix(err, "CROSSSLOT")):
		return fmt.Errorf("this Redis is part of a Cluster, so its URL must start with redis+cluster: %w", err)
	case redis.HasErrorPrefix(err, "unknown command 'eval'"):
		return fmt.Errorf("this Redis runs no scripts; if it is a sentinel, its URL must start with redis+sentinel: %w", err)
	case fromSentinels && errors.Is(err, redis.Nil):
		return errors.New("the sentinels watch no master of the name in the Redis URL; SENTINEL MASTERS lists those that they do")
	case fromSentinels:
		return fmt.Errorf("the sentinels refuse freqcap; check sentinel_username and sentinel_password in the Redis URL: %w", err)
	}
	return fmt.Errorf("calling Redis: %w", err)
}

// isOutage tells a Redis that cannot serve from one that refuses what it was sent. The second is
// a mistake in the set-up or in this program, and failing open would hide it.
func (r *Redis) isOutage(err error) bool {
	reply, fromRedis := errors.AsType[redis.Error](err)
	if !fromRedis {
		_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !distrusted
	}
	return errors.Is(scriptError(reply.Error()), ErrUnavailable) || redis.IsLoadingError(err) || redis.IsTryAgainError(err) ||
		redis.IsMaxClientsError(err) || redis.HasErrorPrefix(err, "BUSY") || r.notApplied(err, 0)
}
