package counter

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const greetTimeout = time.Second

// Diagnose looks into a Redis that seems to be down, by greeting it with TLS and without. It returns
// the mistake if the servers that answer all show one, and otherwise nil. No password is sent in a
// way that the URL does not ask for.
func Diagnose(ctx context.Context, url string) error {
	options, err := parseRedisURL(url)
	if err != nil {
		return err
	}
	for _, address := range options.Addrs {
		answers, mistake := examine(ctx, address, options.TLSConfig)
		if answers {
			return examineMaster(ctx, address, options)
		}
		err = errors.Join(err, mistake)
	}
	return err
}

// examineMaster returns the mistake, if any, of the master that a sentinel names.
func examineMaster(ctx context.Context, address string, options *redis.UniversalOptions) (mistake error) {
	if options.MasterName == "" {
		return nil
	}
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: address, TLSConfig: options.TLSConfig, Username: options.SentinelUsername,
		Password: options.SentinelPassword, DialTimeout: greetTimeout, ReadTimeout: greetTimeout, MaxRetries: -1, DisableIdentity: true})
	defer func() { _ = sentinel.Close() }()
	if master := sentinel.GetMasterAddrByName(ctx, options.MasterName).Val(); len(master) == 2 {
		_, mistake = examine(ctx, net.JoinHostPort(master[0], master[1]), options.TLSConfig)
	}
	return mistake
}

// examine reports whether a server answers as the URL says that it will and, if it is up and does not, why.
func examine(ctx context.Context, address string, security *tls.Config) (answers bool, mistake error) {
	reply, err := greet(ctx, address, security)
	switch {
	case strings.HasPrefix(reply, "-DENIED"):
		return false, fmt.Errorf("the Redis at %s is in protected mode, and takes only local connections until it has a password", address)
	case err == nil:
		return true, nil
	case security == nil:
		if _, err := greet(ctx, address, &tls.Config{MinVersion: tls.VersionTLS12}); err == nil || refusesTLS(err) {
			return false, fmt.Errorf("the Redis at %s speaks TLS, so its URL must start with rediss", address)
		}
	case refusesTLS(err):
		return false, fmt.Errorf("TLS with the Redis at %s failed; check ca in its URL, and cert and key if it wants a client certificate: %w", address, err)
	default:
		if _, err := greet(ctx, address, nil); err == nil {
			return false, fmt.Errorf("the Redis at %s does not speak TLS; name its TLS port, or start its URL with redis in place of rediss", address)
		}
	}
	return false, nil
}

// refusesTLS reports whether either side turned the other down in a handshake.
func refusesTLS(err error) bool {
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	alert, ok := errors.AsType[*net.OpError](err)
	// A proxy says "internal error" while it has no certificate yet.
	return distrusted || ok && alert.Op == "remote error" && !strings.Contains(alert.Error(), "internal error")
}

// greet sends PING, and returns the reply, even one that refuses it.
func greet(ctx context.Context, address string, security *tls.Config) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if security != nil {
		dial = (&tls.Dialer{Config: security}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, "PING\r\n") // a server that has hung up may have said why
	reply, err := bufio.NewReader(conn).ReadSlice('\n')
	if err == nil && reply[0] != '+' && reply[0] != '-' {
		return "", errors.New("the reply is not Redis's")
	}
	return string(reply), err
}
