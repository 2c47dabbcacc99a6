package main

import (
	"context"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/freqcap/freqcap/internal/testenv"
)

// grpcSuite speaks Envoy's protocol, with every caller on one connection, as an Envoy worker does.
func grpcSuite(b *bench) {
	b.race("Envoy's protocol over gRPC", singles, []string{envoyName, tunedEnvoyName},
		through(b.freqcap("freqcap", setup{grpc: true}), askOverGRPC), through(b.envoy(), askOverGRPC), through(b.tunedEnvoy(), askOverGRPC))
}

func askOverGRPC(s *scope, svc *service) ask {
	conn, err := grpc.NewClient(svc.grpcAddr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(1<<20))
	s.must(err)
	s.Cleanup(func() { _ = conn.Close() })
	svc.Await(s, testenv.Listening(svc.grpcAddr))
	ctx, limiter := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+adminKey), pb.NewRateLimitServiceClient(conn)
	return func(subject int) (bool, error) {
		out, err := limiter.ShouldRateLimit(ctx, &pb.RateLimitRequest{Domain: "bench", Descriptors: []*common.RateLimitDescriptor{
			{Entries: []*common.RateLimitDescriptor_Entry{{Key: "subject", Value: subjectName(subject)}}}}})
		return out.GetOverallCode() == pb.RateLimitResponse_OK, err
	}
}
