// Package rls is the gRPC transport: version 3 of Envoy's rate limit service protocol.
package rls

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/fault"
	"github.com/freqcap/freqcap/internal/limiter"
	"github.com/freqcap/freqcap/internal/metrics"
)

const (
	maxMessageBytes = 64 << 10
	maxHeaderBytes  = 32 << 10
	maxStreams      = 1024 // on one connection
	// A worker keeps its grown stack from call to call. Each call holds one while it waits for Redis,
	// and calls that find none free get a goroutine of their own.
	workers = 256
	// A fixed flow-control window spares the pings with which gRPC would size one.
	windowBytes = 1 << 20
	// callTimeout ends a call whose message never comes, which gRPC awaits before any key is checked.
	callTimeout = time.Minute
)

// Config is what a Server serves. TLS may be nil.
type Config struct {
	Limiter *limiter.Limiter
	Catalog *catalog.Catalog
	Metrics *metrics.Metrics
	Log     *slog.Logger
	TLS     *tls.Config
}

// Server has the rate limit service and the health service. It decides nothing before Open.
type Server struct {
	*grpc.Server
	config Config
	health *health.Server
	timer  prometheus.Observer
	open   atomic.Bool
	// defects keeps the log to one a second.
	defects rate.Sometimes
}

// New returns a server, which must be stopped.
func New(config Config) *Server {
	options := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxMessageBytes), grpc.MaxHeaderListSize(maxHeaderBytes), grpc.MaxConcurrentStreams(maxStreams),
		grpc.NumStreamWorkers(workers), grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes),
		grpc.ConnectionTimeout(10 * time.Second), grpc.InTapHandle(bound),
		// By default gRPC hangs up on an Envoy whose connection_keepalive is under five minutes.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
	if config.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config.TLS)))
	}
	s := &Server{Server: grpc.NewServer(options...), config: config, health: health.NewServer(), timer: config.Metrics.Timer("grpc")}
	s.defects.Interval = time.Second
	s.health.SetServingStatus(pb.RateLimitService_ServiceDesc.ServiceName, healthpb.HealthCheckResponse_NOT_SERVING)
	s.health.Shutdown()
	s.RegisterService(s.describe(), s)
	healthpb.RegisterHealthServer(s.Server, s.health)
	return s
}

// bound gives a call callTimeout at most, unless it watches the server's health.
func bound(ctx context.Context, call *tap.Info) (context.Context, error) {
	deadline, has := ctx.Deadline()
	if has && time.Until(deadline) <= callTimeout || call.FullMethodName == healthpb.Health_Watch_FullMethodName {
		return ctx, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	_ = cancel // gRPC cancels the parent when the call ends
	return ctx, nil
}

// Open starts deciding, and reports the server healthy.
func (s *Server) Open() {
	s.open.Store(true)
	s.health.Resume()
}

// Drain reports the server unhealthy. It goes on deciding.
func (s *Server) Drain() { s.health.Shutdown() }

// Shutdown answers the calls under way for at most patience, and stops.
func (s *Server) Shutdown(patience time.Duration) {
	defer time.AfterFunc(patience, s.Stop).Stop()
	s.GracefulStop()
}

// ShouldRateLimit consumes the one request that the descriptors' entries make together.
func (s *Server) ShouldRateLimit(ctx context.Context, in *pb.RateLimitRequest) (out *pb.RateLimitResponse, err error) {
	started := time.Now()
	defer func() {
		if cause := recover(); cause != nil { // unlike net/http, gRPC lets one call end the process
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		if err != nil {
			err = s.failure(err)
		}
		s.timer.Observe(time.Since(started).Seconds())
	}()
	if !s.open.Load() {
		return nil, catalog.ErrStarting
	}
	caller, err := s.config.Catalog.Bearer(metadata.ValueFromIncomingContext(ctx, "authorization"))
	if err != nil {
		return nil, err
	}
	r, err := readRequest(in)
	if err != nil {
		return nil, err
	}
	if err := caller.Permit(&r); err != nil {
		return nil, err
	}
	err = s.config.Limiter.Admit(0, func(decisions *limiter.Buffer) error {
		d, err := decisions.Decide(ctx, &r)
		if err == nil {
			out = respond(d, len(in.Descriptors), time.UnixMilli(s.config.Limiter.Now()))
		}
		return err
	})
	return out, err
}

var codesByKind = map[fault.Kind]codes.Code{
	fault.Invalid: codes.InvalidArgument, fault.TooLarge: codes.InvalidArgument, fault.Unauthenticated: codes.Unauthenticated,
	fault.Forbidden: codes.PermissionDenied, fault.Unavailable: codes.Unavailable,
}

// failure counts an error, and returns what the caller may be told of it.
func (s *Server) failure(err error) error {
	problem := fault.Problem(err)
	s.config.Metrics.Problems(problem.Status, 1)
	code, known := codesByKind[fault.KindOf(err)]
	if !known {
		s.defects.Do(func() { s.config.Log.Error("a gRPC call failed", "error", err) })
		code = codes.Internal
	}
	return status.Error(code, problem.Detail)
}
