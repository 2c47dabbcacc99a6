package client_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/go-chi/chi/v5"

	"github.com/freqcap/freqcap/client"
	"github.com/freqcap/freqcap/internal/server"
)

// serve stands in for `freqcap serve`, with one policy.
func serve(policy string) (config client.Config, stop func()) {
	dir, err := os.MkdirTemp("", "freqcap-example-")
	must(err)
	config.Key = "a-key-for-the-examples"
	s, err := server.New(server.Config{Data: dir, AdminKey: config.Key, Bootstrap: []byte("policies: [" + policy + "]")})
	must(err)
	must(s.Start(context.Background()))
	web := httptest.NewServer(s.Handler)
	config.URL = web.URL
	return config, func() {
		web.Close()
		must(s.Close(context.Background()))
		must(os.RemoveAll(dir))
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	config, stop := serve(`{name: rename, action: rename, limit: 1, per: 1d, algorithm: fixed}`)
	defer stop()
	c, err := client.New(config)
	must(err)
	for range 2 {
		d, err := c.Consume(context.Background(), client.Request{Action: "rename", Subject: "u42"})
		must(err)
		fmt.Println(d.Allowed, d.Reason)
	}
	// Output:
	// true ok
	// false limit
}

func ExampleClient_Wait() {
	config, stop := serve(`{name: migrate, action: migrate, by: [], limit: 100, per: 1s, algorithm: leaky_bucket, queue: 10}`)
	defer stop()
	c, err := client.New(config)
	must(err)
	for row := range 2 {
		_, err := c.Wait(context.Background(), client.Request{Action: "migrate"})
		must(err)
		fmt.Println("row", row)
	}
	// Output:
	// row 0
	// row 1
}

func ExampleClient_Lease() {
	config, stop := serve(`{name: ads, action: show_ad, by: [], limit: 2500, per: 10m, algorithm: fixed}`)
	defer stop()
	c, err := client.New(config)
	must(err)
	ctx := context.Background()
	lease := c.Lease(client.Request{Action: "show_ad"}, client.LeaseConfig{Block: 1000})
	defer lease.Close(ctx)
	shown := 0
	for range 3000 {
		allowed, err := lease.Allow(ctx)
		if must(err); allowed {
			shown++
		}
	}
	fmt.Println(shown)
	// Output: 2500
}

func ExampleClient_Middleware() {
	config, stop := serve(`{name: items, action: "GET /items/{id}", by: ["subnet(attrs.ip, 32, 64)"], limit: 1, per: 1m, algorithm: sliding}`)
	defer stop()
	c, err := client.New(config)
	must(err)
	capped := c.Middleware(func(r *http.Request) client.Request {
		ip, _, _ := net.SplitHostPort(r.RemoteAddr)
		return client.Request{Action: r.Method + " " + chi.RouteContext(r.Context()).RoutePattern(), Attrs: map[string]any{"ip": ip}}
	})
	router := chi.NewRouter()
	router.With(capped).Get("/items/{id}", func(http.ResponseWriter, *http.Request) {})

	for _, path := range []string{"/items/1", "/items/2"} {
		w := httptest.NewRecorder()
		router.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		fmt.Println(w.Code, w.Header().Get("RateLimit-Policy"))
	}
	// Output:
	// 200 "items";q=1;w=60
	// 429 "items";q=1;w=60
}
