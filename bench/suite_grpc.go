package main

import (
	"bytes"
	"context"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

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
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+adminKey)
	template, err := proto.Marshal(&pb.RateLimitRequest{Domain: "bench", Descriptors: []*common.RateLimitDescriptor{
		{Entries: []*common.RateLimitDescriptor_Entry{{Key: "subject", Value: subjectName(0)}}}}})
	s.must(err)
	codec := grpc.ForceCodecV2(readyMade{})
	return func(subject int) (allowed bool, err error) {
		request := bytes.Clone(template) // it ends in the subject's digits
		for i := len(request) - 1; subject > 0; i, subject = i-1, subject/10 {
			request[i] = byte('0' + subject%10)
		}
		err = conn.Invoke(ctx, pb.RateLimitService_ShouldRateLimit_FullMethodName, request, &allowed, codec)
		return allowed, err
	}
}

// readyMade sends bytes as they are, and reads only whether an answer starts with overall_code OK.
// As over HTTP, the load shares its processors with the service, and must take little of them.
type readyMade struct{}

func (readyMade) Name() string { return "proto" }

func (readyMade) Marshal(request any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(request.([]byte))}, nil
}

func (readyMade) Unmarshal(answer mem.BufferSlice, allowed any) error {
	var start [2]byte
	answer.CopyTo(start[:])
	*allowed.(*bool) = start == [2]byte{1 << 3, byte(pb.RateLimitResponse_OK)}
	return nil
}
