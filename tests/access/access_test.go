// Package access walks every route of the API, the console and gRPC with every kind of key.
package access

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	descriptors "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	pb "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/go-chi/chi/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/freqcap/freqcap/internal/catalog"
	"github.com/freqcap/freqcap/internal/console"
	"github.com/freqcap/freqcap/internal/metrics"
	"github.com/freqcap/freqcap/internal/rls"
)

func TestTheTableHasEveryRoute(t *testing.T) {
	served := map[string]bool{}
	_ = chi.Walk(start(t).Handler.(chi.Routes), func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		served[method+" "+path] = true
		return nil
	})
	for _, pattern := range console.New(console.Config{}).Routes() {
		served[pattern] = true
	}
	delete(served, "/") // it answers that there is no route
	envoy := rls.New(rls.Config{Metrics: metrics.New()})
	defer envoy.Stop()
	for service, info := range envoy.GetServiceInfo() {
		for _, method := range info.Methods {
			served["/"+service+"/"+method.Name] = true
		}
	}
	for _, r := range slices.Concat(apiRoutes, consoleRoutes, grpcRoutes) {
		if !served[r.pattern] {
			t.Errorf("%s is in the table, and is not served", r.pattern)
		}
		delete(served, r.pattern)
	}
	for pattern := range served {
		t.Errorf("%s is served, and is not in the table", pattern)
	}
}

// The kinds of visitor beside the roles.
const (
	restricted = "restricted"
	revoked    = "revoked"
	stranger   = "stranger"
)

func TestEveryRouteWithEveryKindOfKey(t *testing.T) {
	for _, kind := range append(slices.Clone(catalog.Roles), restricted, revoked, stranger) {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			s := start(t)
			v := s.visitor(kind)
			for _, r := range slices.Concat(grpcRoutes, apiRoutes, consoleRoutes) {
				before := s.state()
				got, text := s.visit(v, r)
				if want := expected(kind, r); !slices.Contains(want, got) {
					t.Errorf("%s: got %d, want one of %v: %.300s", r.pattern, got, want, text[max(0, strings.Index(text, "<main")):])
				}
				s.holdsNoSecret(r.pattern, text)
				if got == http.StatusOK && kind != restricted {
					continue
				}
				if after := s.state(); after != before {
					t.Errorf("%s changed\n%s\nto\n%s", r.pattern, before, after)
				}
				for _, word := range []string{"classified", "guarded"} {
					if strings.Contains(text, word) && !strings.Contains(r.use+r.body, word) {
						t.Errorf("%s shows %q", r.pattern, word)
					}
				}
			}
		})
	}
}

func (s *site) visitor(kind catalog.Role) visitor {
	switch kind {
	case stranger:
		return visitor{}
	case restricted:
		return s.signIn(s.newKey("visitor", "admin", `"other.*"`))
	case revoked:
		v := s.signIn(s.newKey("visitor", "admin", ""))
		s.must("DELETE /v1/keys/visitor", "")
		return v
	}
	return s.signIn(s.newKey("visitor", string(kind), ""))
}

// expected returns the statuses that are right, with 200 for any success.
func expected(kind catalog.Role, r route) []int {
	hasNoSession := kind == catalog.RoleCaller && r.pattern != "POST /sign-in" &&
		slices.ContainsFunc(consoleRoutes, func(c route) bool { return c.pattern == r.pattern })
	switch {
	case r.need == nil, slices.Contains(r.need, kind), kind == restricted && r.reach == filtered:
		return []int{http.StatusOK}
	case kind == restricted:
		return []int{http.StatusForbidden, http.StatusNotFound}
	case kind == revoked, kind == stranger, hasNoSession:
		return []int{http.StatusUnauthorized}
	}
	return []int{http.StatusForbidden}
}

// state is what a refused call must leave as it is.
func (s *site) state() string {
	_, _, counter := s.send(visitor{secret: rootKey}, "GET /v1/counters?policy=guarded&key=u1", "")
	return s.must("GET /v1/history?limit=1", "") + field(counter, "used")
}

var wildcard = regexp.MustCompile(`\{[a-z]+\}|\*`)

// visit calls a route, and returns its outcome as an HTTP status, with the text of the answer.
func (s *site) visit(v visitor, r route) (int, string) {
	if strings.HasPrefix(r.pattern, "/") {
		return s.callGRPC(v, r.pattern)
	}
	version := field(s.must("GET /v1/policies/guarded/versions?limit=1", ""), "version")
	values := strings.NewReplacer(append([]string{"VERSION", version, "SECRET", v.secret}, s.made...)...)
	path, query, _ := strings.Cut(values.Replace(r.use), "?")
	call := wildcard.ReplaceAllStringFunc(strings.TrimSuffix(r.pattern, "{$}"), func(string) (word string) {
		word, path, _ = strings.Cut(path, " ")
		return word
	})
	got, header, text := s.send(v, call+"?"+query, values.Replace(r.body))
	switch {
	case got == http.StatusSeeOther && r.need != nil && strings.HasPrefix(header.Get("Location"), "/sign-in"):
		got = http.StatusUnauthorized
	case got == http.StatusOK && r.pattern == "POST /v1/batch": // each request has its own status
		got, _ = strconv.Atoi(cmp.Or(field(text, "status"), "200"))
	case got == http.StatusSeeOther, got == http.StatusNoContent:
		got = http.StatusOK
	}
	return got, text + header.Get("Location")
}

func (s *site) callGRPC(v visitor, method string) (int, string) {
	conn, err := grpc.NewClient("passthrough:///"+s.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		s.t.Fatal(err)
	}
	defer conn.Close()
	ctx := s.t.Context()
	if v.secret != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+v.secret)
	}
	var request any = &emptypb.Empty{}
	if strings.HasSuffix(method, "/ShouldRateLimit") {
		request = &pb.RateLimitRequest{Domain: "guarded_action", Descriptors: []*descriptors.RateLimitDescriptor{
			{Entries: []*descriptors.RateLimitDescriptor_Entry{{Key: "subject", Value: "u1"}}}}}
	}
	// As a stream, of which the first answer is read, this suits every method.
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, method)
	if err == nil {
		_ = stream.SendMsg(request) // RecvMsg has the status
		err = stream.RecvMsg(&emptypb.Empty{})
	}
	return map[codes.Code]int{codes.OK: http.StatusOK, codes.Unauthenticated: http.StatusUnauthorized,
		codes.PermissionDenied: http.StatusForbidden}[status.Code(err)], fmt.Sprint(err)
}
