package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"golang.org/x/net/netutil"

	"github.com/freqcap/freqcap/internal/rls"
)

// serveGRPC returns Envoy's rate limit service, which must be shut down. It listens only if it is
// given an address, and then sends to failed what ends its serving.
func (s *Server) serveGRPC(ctx context.Context, address string, security *tls.Config, failed chan<- error) (*rls.Server, error) {
	envoy := rls.New(rls.Config{Limiter: s.Limiter, Catalog: s.Catalog, Metrics: s.metrics, Log: s.config.Log, TLS: security})
	if address == "" {
		return envoy, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		envoy.Stop()
		return nil, fmt.Errorf("%w; choose another address with --grpc-listen", err)
	}
	s.config.Log.Info("serving Envoy's rate limit protocol", "address", listener.Addr().String())
	go func() { failed <- envoy.Serve(netutil.LimitListener(listener, maxConnections)) }()
	return envoy, nil
}
