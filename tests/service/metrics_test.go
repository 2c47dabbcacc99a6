package service

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/freqcap/freqcap/internal/testenv"
)

// problemSeries matches the series that the alert rules and the dashboard read, with no other label.
var problemSeries = regexp.MustCompile(`(?m)^freqcap_problems_total\{status="(\d+)"\} (\d+)$`)

// byStatus is a number of failed requests for each HTTP status.
type byStatus = map[int]int

func (r *replica) problems() byStatus {
	r.t.Helper()
	_, text, err := r.call(http.MethodGet, "/metrics", adminKey, "") //nolint:bodyclose // call has closed it
	if err != nil {
		r.t.Fatal(err)
	}
	counts := byStatus{}
	for _, series := range problemSeries.FindAllStringSubmatch(string(text), -1) {
		code, _ := strconv.Atoi(series[1])
		counts[code], _ = strconv.Atoi(series[2])
	}
	return counts
}

// expectProblems checks that a call is answered as expected, and adds exactly these failures to the metric.
// Each series must exist beforehand, as a rate does not see the first value of a new one.
func (r *replica) expectProblems(name string, want byStatus, call func() error) {
	r.t.Helper()
	before := r.problems()
	if err := call(); err != nil {
		r.t.Errorf("%s: %v", name, err)
	}
	after := r.problems()
	got := byStatus{}
	for code, count := range before {
		if after[code] != count {
			got[code] = after[code] - count
		}
	}
	if !maps.Equal(got, want) || len(after) != len(before) {
		r.t.Errorf("%s: the problems went from %v to %v, want %v more", name, before, after, want)
	}
}

// posting returns a call that must be answered with this status.
func (r *replica) posting(status int, path, key, body string) func() error {
	return func() error { return r.expect(status, http.MethodPost, path, key, body) }
}

func batchOf(requests ...string) string { return `{"requests":[` + strings.Join(requests, ",") + `]}` }

const (
	goodRequest      = `{"action":"volatile","subject":"u1"}`
	forbiddenRequest = `{"action":"fixed","subject":"u1"}`
	unknownRefund    = `{"op":"refund","action":"volatile","subject":"u1","id":"never-sent"}`
	// The parser finds the first of these mistakes, the limiter's check the second, and the policy the third.
	malformedRequest = `{"cost":"x"}`
	missingAction    = `{"subject":"u1"}`
	missingSubject   = `{"action":"volatile"}`
)

func TestEachFailedHTTPRequestIsCountedOnce(t *testing.T) {
	r := serve(t)
	const newKey = `{"name": "shop", "role": "caller", "actions": ["volatile"]}`
	key := post[map[string]any](r, "/v1/keys", newKey)["secret"].(string)
	gate := func(status int, query string) func() error {
		return func() error { return r.expect(status, http.MethodGet, "/v1/gate?"+query, key, "") }
	}
	mixed := batchOf(goodRequest, malformedRequest, missingAction, forbiddenRequest, missingSubject, unknownRefund)

	r.expectProblems("a good call", nil, r.posting(200, "/v1/consume", key, goodRequest))
	r.expectProblems("a malformed call", byStatus{400: 1}, r.posting(400, "/v1/consume", key, malformedRequest))
	r.expectProblems("a call without subject", byStatus{400: 1}, r.posting(400, "/v1/consume", key, missingSubject))
	r.expectProblems("a forbidden call", byStatus{403: 1}, r.posting(403, "/v1/consume", key, forbiddenRequest))
	r.expectProblems("a good batch", nil, r.posting(200, "/v1/batch", key, batchOf(goodRequest, goodRequest)))
	r.expectProblems("a mixed batch", byStatus{400: 3, 403: 1, 404: 1}, r.posting(200, "/v1/batch", key, mixed))
	r.expectProblems("a batch without key", byStatus{401: 1}, r.posting(401, "/v1/batch", "", mixed))
	r.expectProblems("a batch that is not JSON", byStatus{400: 1},
		r.posting(400, "/v1/batch", key, batchOf(malformedRequest, forbiddenRequest, "{")))
	r.expectProblems("a refusal at the gate", nil, func() error {
		const path = "/v1/gate?action=volatile&subject=u1&cost=99"
		_, _, err := r.call(http.MethodGet, path, key, "") //nolint:bodyclose // call has closed it
		return err
	})
	r.expectProblems("the gate without subject", byStatus{400: 1}, gate(400, "action=volatile"))
	r.expectProblems("a forbidden action at the gate", byStatus{403: 1}, gate(403, "action=fixed&subject=u1"))
}

func TestAStoresFailuresInABatchAreCountedOnce(t *testing.T) {
	redis := testenv.Redis(t)
	r := serve(t, "--redis", redis.URL, "--postgres", testenv.Postgres(t))
	if err := redis.Client().Do(t.Context(), "ACL", "SETUSER", "default", "-evalsha").Err(); err != nil {
		t.Fatal(err)
	}
	r.expectProblems("a batch that Redis refuses", byStatus{500: 2},
		r.posting(200, "/v1/batch", adminKey, batchOf(goodRequest, goodRequest)))
	r.expectProblems("a call that Redis refuses", byStatus{500: 1},
		r.posting(500, "/v1/consume", adminKey, goodRequest))

	redis.Kill()
	r.expectProblems("a batch without Redis", byStatus{503: 2},
		r.posting(200, "/v1/batch", adminKey, batchOf(unknownRefund, unknownRefund)))
	r.expectProblems("a call without Redis", byStatus{503: 1}, r.posting(503, "/v1/refund", adminKey, unknownRefund))
}

func TestEachFailedGRPCRequestIsCountedOnce(t *testing.T) {
	address := testenv.FreeAddr(t)
	r := serve(t, "--grpc-listen", address)
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	ask := func(want codes.Code, key, entry, value string) func() error {
		return func() error {
			entries := []*common.RateLimitDescriptor_Entry{{Key: entry, Value: value}}
			descriptors := []*common.RateLimitDescriptor{{Entries: entries}}
			in := &pb.RateLimitRequest{Domain: "volatile", Descriptors: descriptors}
			ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+key)
			_, err := pb.NewRateLimitServiceClient(conn).ShouldRateLimit(ctx, in)
			if status.Code(err) != want {
				t.Errorf("got %v, want %v", err, want)
			}
			return nil
		}
	}

	r.expectProblems("a good call", nil, ask(codes.OK, adminKey, "subject", "u1"))
	r.expectProblems("a wrong key", byStatus{401: 1}, ask(codes.Unauthenticated, "wrong", "subject", "u1"))
	r.expectProblems("no subject", byStatus{400: 1}, ask(codes.InvalidArgument, adminKey, "plan", "pro"))

	// gRPC answers a message that is too large by itself, so the count may come a moment after the answer.
	_ = ask(codes.ResourceExhausted, adminKey, "subject", strings.Repeat("u", 100_000))()
	r.Await(t, func() error {
		counts := r.problems()
		if counts[413] != 1 {
			return fmt.Errorf("the problems are %v, want one 413", counts)
		}
		return nil
	})
}
