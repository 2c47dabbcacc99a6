package rls

import (
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/freqcap/freqcap/internal/fault"
)

// describe returns Envoy's service with its one call declared as a stream of one message each way. On the wire
// that is a unary call. gRPC never tells a unary handler of a message that is too large or cannot be read, so
// such a failure could not be counted.
func (s *Server) describe() *grpc.ServiceDesc {
	service := pb.RateLimitService_ServiceDesc
	service.Methods = nil
	service.Streams = []grpc.StreamDesc{{StreamName: "ShouldRateLimit", Handler: s.receive}}
	return &service
}

// receive reads a call's message and answers it. A message that cannot be read is counted under the status
// that such a body gets over HTTP, while the caller gets gRPC's own code.
func (s *Server) receive(_ any, stream grpc.ServerStream) error {
	in := new(pb.RateLimitRequest)
	if err := stream.RecvMsg(in); err != nil {
		kind := fault.Invalid
		if status.Code(err) == codes.ResourceExhausted {
			kind = fault.TooLarge
		}
		s.config.Metrics.Problems(int(kind), 1)
		return err
	}
	out, err := s.ShouldRateLimit(stream.Context(), in)
	if err != nil {
		return err
	}
	return stream.SendMsg(out)
}
