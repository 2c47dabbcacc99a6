package counter

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

var errRedisURL = errors.New("a Redis URL is redis://[USER:PASSWORD@]HOST:PORT[/DB], " +
	"redis+sentinel://[USER:PASSWORD@]HOST:PORT,HOST:PORT/MASTER[/DB] or redis+cluster://[USER:PASSWORD@]HOST:PORT,HOST:PORT; " +
	"rediss in place of redis turns TLS on, and special characters in a password must be percent-encoded")

// parseRedisURL returns errors that never hold any part of the URL that could be a password.
func parseRedisURL(text string) (*redis.UniversalOptions, error) {
	// net/url takes one host only, so the list is cut out first.
	scheme, rest, _ := strings.Cut(text, "://")
	end := strings.IndexAny(rest+"/", "/?")
	start := strings.LastIndex(rest[:end], "@") + 1
	u, err := url.Parse(scheme + "://" + rest[:start] + "host" + rest[end:])
	if err != nil || strings.Contains(rest[end:], "@") || strings.Contains(rest, "#") {
		return nil, errRedisURL
	}
	base, topology, _ := strings.Cut(u.Scheme, "+")
	options := &redis.UniversalOptions{Username: u.User.Username()}
	options.Password, _ = u.User.Password()
	path, port := strings.Trim(u.Path, "/"), "6379"
	switch topology {
	case "":
	case "cluster":
		options.IsClusterMode = true
	case "sentinel":
		port = "26379"
		if options.MasterName, path, _ = strings.Cut(path, "/"); options.MasterName == "" {
			return nil, errRedisURL
		}
	default:
		return nil, errRedisURL
	}
	for address := range strings.SplitSeq(rest[start:end], ",") {
		host := url.URL{Host: address}
		if host.Hostname() == "" {
			return nil, errRedisURL
		}
		options.Addrs = append(options.Addrs, net.JoinHostPort(host.Hostname(), cmp.Or(host.Port(), port)))
	}
	options.DB, err = strconv.Atoi(cmp.Or(path, "0"))
	if err != nil || base != "redis" && base != "rediss" || topology == "" && len(options.Addrs) > 1 || options.IsClusterMode && options.DB != 0 {
		return nil, errRedisURL
	}
	if base == "rediss" {
		options.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	return options, applyQuery(options, u.Query())
}

func applyQuery(options *redis.UniversalOptions, query url.Values) error {
	for name := range query {
		switch name {
		case "sentinel_username", "sentinel_password":
		case "ca", "cert", "key", "server_name":
			if options.TLSConfig == nil {
				return fmt.Errorf("the Redis URL's option %s needs TLS: start the URL with rediss", name)
			}
		default:
			return fmt.Errorf("the Redis URL has the unknown option %.20q; it takes ca, cert, key, server_name, sentinel_username and sentinel_password", name)
		}
	}
	options.SentinelUsername, options.SentinelPassword = query.Get("sentinel_username"), query.Get("sentinel_password")
	config := options.TLSConfig
	if config == nil {
		return nil
	}
	config.ServerName = query.Get("server_name")
	if query.Has("ca") {
		pem, err := os.ReadFile(query.Get("ca"))
		if err != nil {
			return fmt.Errorf("reading Redis's certificate authority: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("%s holds no PEM certificate", query.Get("ca"))
		}
	}
	if query.Has("cert") || query.Has("key") {
		pair, err := tls.LoadX509KeyPair(query.Get("cert"), query.Get("key"))
		if err != nil {
			return fmt.Errorf("reading the client certificate for Redis: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}
