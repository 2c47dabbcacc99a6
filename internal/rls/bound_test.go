package rls

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/freqcap/freqcap/internal/metrics"
)

func TestACallWhoseMessageNeverComesIsEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, listener := New(Config{Metrics: metrics.New()}), bufconn.Listen(1<<16)
		go func() { _ = s.Serve(listener) }()
		defer s.Stop()
		conn, err := grpc.NewClient("passthrough:memory", grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		started := time.Now()
		watch, err := healthpb.NewHealthClient(conn).Watch(t.Context(), &healthpb.HealthCheckRequest{})
		if err != nil {
			t.Fatal(err)
		}
		call, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, pb.RateLimitService_ShouldRateLimit_FullMethodName)
		if err == nil {
			err = call.RecvMsg(new(pb.RateLimitResponse))
		}
		if status.Code(err) != codes.DeadlineExceeded || time.Since(started) != callTimeout {
			t.Errorf("got %v after %v", err, time.Since(started))
		}
		time.Sleep(time.Hour)
		s.Open()
		for range 2 {
			if _, err := watch.Recv(); err != nil {
				t.Errorf("the watch of the server's health ended: %v", err)
			}
		}
	})
}
