package rls_test

import (
	"context"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/freqcap/freqcap/internal/admin"
	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/server"
	"github.com/freqcap/freqcap/internal/testenv"
)

const adminKey = "a-key-for-the-grpc-tests"

const policies = `
policies:
  - {name: search, action: search, limit: 3, per: minute, algorithm: fixed, message: Slow down., tiers: [{when: "has(attrs.level) && attrs.level > 1", limit: 50}]}
  - {name: search-monthly, action: search, limit: 1000, per: month, algorithm: calendar}
  - {name: bytes, action: upload, by: [], limit: 1000000000000, per: 90s, algorithm: fixed}
  - {name: brief, action: brief, limit: 1, per: 1500ms, algorithm: fixed}
`

type service struct {
	pb.RateLimitServiceClient
	server *server.Server
	health healthpb.HealthClient
	stop   context.CancelFunc
}

func start(t *testing.T, listen server.Listen, security credentials.TransportCredentials) *service {
	t.Helper()
	now := time.Date(2027, time.January, 31, 23, 0, 0, 0, time.UTC)
	s, err := server.New(server.Config{Data: t.TempDir(), AdminKey: adminKey, Bootstrap: []byte(policies),
		Deadline: server.MaxDeadline, Clock: func() time.Time { return now }})
	if err != nil {
		t.Fatal(err)
	}
	listen.Address, listen.GRPC = testenv.FreeAddr(t), testenv.FreeAddr(t)
	ctx, stop := context.WithCancel(t.Context())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- s.Serve(ctx, listen, func(string) { close(ready) }) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	conn, err := grpc.NewClient(listen.GRPC, grpc.WithTransportCredentials(security))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
		conn.Close()
	})
	return &service{pb.NewRateLimitServiceClient(conn), s, healthpb.NewHealthClient(conn), stop}
}

func plain(t *testing.T) *service { return start(t, server.Listen{}, insecure.NewCredentials()) }

func withKey(t *testing.T, key string) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+key)
}

// ask makes a request with a descriptor for each text, such as "subject=u1 plan=pro".
func ask(domain string, descriptors ...string) *pb.RateLimitRequest {
	r := &pb.RateLimitRequest{Domain: domain}
	for _, text := range descriptors {
		d := new(common.RateLimitDescriptor)
		for entry := range strings.FieldsSeq(text) {
			key, value, _ := strings.Cut(entry, "=")
			d.Entries = append(d.Entries, &common.RateLimitDescriptor_Entry{Key: key, Value: value})
		}
		r.Descriptors = append(r.Descriptors, d)
	}
	return r
}

func (s *service) must(t *testing.T, r *pb.RateLimitRequest) *pb.RateLimitResponse {
	t.Helper()
	out, err := s.ShouldRateLimit(withKey(t, adminKey), r)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestDescriptorsFormOneRequest(t *testing.T) {
	s := plain(t)
	r := ask("edge", "action=search subject=u1", "subject=u1 ip=203.0.113.9")
	for remaining := 2; remaining >= 0; remaining-- {
		if out := s.must(t, r); out.OverallCode != pb.RateLimitResponse_OK || int(out.Statuses[1].LimitRemaining) != remaining {
			t.Fatalf("with %d to remain: %v", remaining, out)
		}
	}
	over := &pb.RateLimitResponse_DescriptorStatus{Code: pb.RateLimitResponse_OVER_LIMIT, DurationUntilReset: durationpb.New(time.Minute),
		CurrentLimit: &pb.RateLimitResponse_RateLimit{Name: "search", RequestsPerUnit: 3, Unit: pb.RateLimitResponse_RateLimit_MINUTE}}
	want := &pb.RateLimitResponse{OverallCode: over.Code, Statuses: []*pb.RateLimitResponse_DescriptorStatus{over, over},
		RawBody: []byte("Slow down."), ResponseHeadersToAdd: []*core.HeaderValue{
			{Key: "RateLimit-Policy", Value: `"search";q=3;w=60, "search-monthly";q=1000;w=2678400`},
			{Key: "RateLimit", Value: `"search";r=0;t=60, "search-monthly";r=997;t=3600`},
			{Key: "Retry-After", Value: "60"}}}
	if got := s.must(t, r); !proto.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if got := s.must(t, ask("search", "subject=u1", "level=2")).Statuses[0]; got.LimitRemaining != 46 {
		t.Errorf("with the domain as the action, and a number as an attribute: %v", got)
	}
	if got := s.must(t, ask("other", "a=b")); got.OverallCode != pb.RateLimitResponse_OK || got.Statuses[0].CurrentLimit != nil {
		t.Errorf("with no policy: %v", got)
	}
	if got := s.must(t, ask("upload", "a=b")).Statuses[0]; got.LimitRemaining != math.MaxUint32 || got.CurrentLimit.Unit != pb.RateLimitResponse_RateLimit_UNKNOWN {
		t.Errorf("with a limit and a period that the protocol cannot hold: %v", got)
	}
}

func TestHitsAddend(t *testing.T) {
	s := plain(t)
	for _, step := range []struct {
		request    uint32
		descriptor *wrapperspb.UInt64Value
		remaining  uint32
	}{{0, nil, 49}, {4, nil, 45}, {4, wrapperspb.UInt64(10), 35}, {4, wrapperspb.UInt64(0), 35}, {1, nil, 34}} {
		r := ask("search", "subject=u1 level=2")
		r.HitsAddend, r.Descriptors[0].HitsAddend = step.request, step.descriptor
		if got := s.must(t, r).Statuses[0].LimitRemaining; got != step.remaining {
			t.Errorf("%v: %d remain, want %d", r, got, step.remaining)
		}
	}
}

func TestAResetIsRoundedUpToTheSecondsThatEnvoyReads(t *testing.T) {
	if got := plain(t).must(t, ask("brief", "subject=u1")).Statuses[0].DurationUntilReset; got.Seconds != 2 {
		t.Errorf("got %v", got)
	}
}

func TestUsageReportedAfterAStreamIsChargedPastTheLimit(t *testing.T) {
	s := plain(t)
	before, after := ask("search", "subject=u1 freqcap.op=peek"), ask("search", "subject=u1 freqcap.op=record")
	after.Descriptors[0].HitsAddend = wrapperspb.UInt64(2)
	for i, want := range []pb.RateLimitResponse_Code{pb.RateLimitResponse_OK, pb.RateLimitResponse_OK, pb.RateLimitResponse_OVER_LIMIT} {
		if got := s.must(t, before).OverallCode; got != want {
			t.Errorf("after %d streams: %v", i, got)
		}
		s.must(t, after)
	}
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	s := plain(t)
	for cause, spoil := range map[string]func(*pb.RateLimitRequest){
		"at least one descriptor": func(r *pb.RateLimitRequest) { r.Descriptors = nil },
		"action is required":      func(r *pb.RateLimitRequest) { r.Domain = "" },
		"subject":                 func(r *pb.RateLimitRequest) { r.Descriptors = r.Descriptors[1:] },
		"two values":              func(r *pb.RateLimitRequest) { r.Descriptors[1].Entries[0].Key = "subject" },
		"different hits_addend":   func(r *pb.RateLimitRequest) { r.Descriptors[1].HitsAddend = wrapperspb.UInt64(2) },
		"at most 10^12":           func(r *pb.RateLimitRequest) { r.Descriptors[0].HitsAddend = wrapperspb.UInt64(math.MaxUint64) },
		"consume, record or peek": func(r *pb.RateLimitRequest) { r.Descriptors[1].Entries[0].Key = "freqcap.op" },
		"is_negative_hits":        func(r *pb.RateLimitRequest) { r.Descriptors[0].IsNegativeHits = true },
		"override the limit": func(r *pb.RateLimitRequest) {
			r.Descriptors[0].Limit = &common.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: 9}
		},
	} {
		r := ask("search", "subject=u1", "plan=pro")
		spoil(r)
		if _, err := s.ShouldRateLimit(withKey(t, adminKey), r); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
	if got := s.must(t, ask("search", "subject=u1")).Statuses[0].LimitRemaining; got != 2 {
		t.Errorf("%d remain: a bad request was charged", got)
	}
}

func TestKeys(t *testing.T) {
	s := plain(t)
	owner, _ := s.server.Catalog.Authenticate(adminKey)
	key, err := s.server.Admin.CreateKey(t.Context(), owner, admin.NewKey{Name: "envoy", Role: catalog.RoleCaller, Actions: []string{"upload"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		ctx    context.Context
		action string
		want   codes.Code
	}{
		{t.Context(), "upload", codes.Unauthenticated},
		{withKey(t, "wrong"), "upload", codes.Unauthenticated},
		{withKey(t, key.Secret), "search", codes.PermissionDenied},
		{withKey(t, key.Secret), "upload", codes.OK},
	} {
		if _, err := s.ShouldRateLimit(c.ctx, ask(c.action, "subject=u1")); status.Code(err) != c.want {
			t.Errorf("%s: got %v, want %v", c.action, err, c.want)
		}
	}
}

func TestRacingCallsGetExactlyTheCap(t *testing.T) {
	s := plain(t)
	var allowed atomic.Int64
	var group sync.WaitGroup
	for range 400 {
		group.Go(func() {
			if out, err := s.ShouldRateLimit(withKey(t, adminKey), ask("search", "subject=u1 level=2")); err != nil {
				t.Error(err)
			} else if out.OverallCode == pb.RateLimitResponse_OK {
				allowed.Add(1)
			}
		})
	}
	if group.Wait(); allowed.Load() != 50 {
		t.Errorf("%d were allowed, want 50", allowed.Load())
	}
}

func TestHealthAndDrainingOverTLS(t *testing.T) {
	cert := testenv.Certificate(t)
	s := start(t, server.Listen{Certificate: cert.CertFile, Key: cert.KeyFile, Drain: 2 * time.Second}, credentials.NewTLS(cert.ClientConfig()))
	watch, err := s.health.Watch(t.Context(), &healthpb.HealthCheckRequest{Service: "envoy.service.ratelimit.v3.RateLimitService"})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []healthpb.HealthCheckResponse_ServingStatus{healthpb.HealthCheckResponse_SERVING, healthpb.HealthCheckResponse_NOT_SERVING} {
		if got, err := watch.Recv(); got.GetStatus() != want {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
		s.must(t, ask("search", "subject=u1"))
		s.stop()
	}
}
