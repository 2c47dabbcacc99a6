package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 20_000
	maxHeaderBytes = 32 << 10
	// A client has headerTimeout for its headers, readTimeout for the whole request, and
	// writeTimeout until it has read the answer, which a long management call needs.
	headerTimeout = 10 * time.Second
	readTimeout   = time.Minute
	writeTimeout  = 10 * time.Minute
	idleTimeout   = 2 * time.Minute
	// stopTimeout is allowed for the calls under way, and again for storing what only this replica holds.
	stopTimeout = 10 * time.Second
)

// Listen is where and how a server takes calls.
type Listen struct {
	Address string
	// GRPC is the address for Envoy's rate limit protocol, which is off without one.
	GRPC string
	// With a certificate and its key, both PEM files, the server speaks TLS.
	Certificate, Key string
	// Drain is how long to go on serving, while not ready, after being told to stop.
	Drain time.Duration
}

func (l Listen) tls() (*tls.Config, error) {
	if l.Certificate == "" && l.Key == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(l.Certificate, l.Key)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key must name a PEM certificate and its key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// Serve listens, starts the server, tells ready its URL, and serves until ctx ends. It then answers
// the calls under way, and closes the server.
func (s *Server) Serve(ctx context.Context, listen Listen, ready func(url string)) (err error) {
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
		defer cancel()
		err = errors.Join(err, s.Close(ctx))
	}()
	security, err := listen.tls()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen.Address)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	listener = leanListener{netutil.LimitListener(listener, maxConnections)}
	url := "http://" + listener.Addr().String()
	if security != nil {
		url, listener = "https://"+listener.Addr().String(), tls.NewListener(listener, security)
	}
	web := &http.Server{Handler: s.Handler, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout,
		WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn)}
	markBrief(web)
	failed := make(chan error, 2)
	go func() { failed <- web.Serve(listener) }()
	defer s.shutDown(ctx, web)
	envoy, err := s.serveGRPC(ctx, listen.GRPC, security, failed)
	if err != nil {
		return err
	}
	defer envoy.Shutdown(stopTimeout)

	if err := s.Start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	envoy.Open()
	ready(url)
	select {
	case err = <-failed:
	case <-ctx.Done():
		s.config.Log.Info("stopping")
		s.health.draining.Store(true)
		envoy.Drain()
		time.Sleep(listen.Drain)
	}
	return err
}

func (s *Server) shutDown(ctx context.Context, web *http.Server) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := web.Shutdown(ctx); err != nil {
		s.config.Log.Warn("some calls were cut off", "error", errors.Join(err, web.Close()))
	}
}
