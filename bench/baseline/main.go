// Baseline is what one would write instead of using freqcap: a chi handler on
// go-redis/redis_rate. It also serves an empty handler, which nothing on
// net/http can outrun.
package main

import (
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
)

func main() {
	listen := flag.String("listen", "", "host:port to serve on")
	store := flag.String("redis", "", "host:port of Redis")
	limit := flag.Int("limit", 1, "requests a subject may make in 30 days")
	flag.Parse()

	limiter := redis_rate.NewLimiter(redis.NewClient(&redis.Options{Addr: *store}))
	router := chi.NewRouter()
	router.Post("/consume", consume(limiter, redis_rate.Limit{Rate: *limit, Burst: *limit, Period: 30 * 24 * time.Hour}))
	router.Post("/empty", empty)
	log.Fatal(http.ListenAndServe(*listen, router))
}

func consume(limiter *redis_rate.Limiter, limit redis_rate.Limit) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Action, Subject string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		result, err := limiter.Allow(r.Context(), request.Action+":"+request.Subject, limit)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(struct {
			Allowed      bool  `json:"allowed"`
			Remaining    int   `json:"remaining"`
			RetryAfterMS int64 `json:"retry_after_ms"`
		}{result.Allowed > 0, result.Remaining, max(0, result.RetryAfter.Milliseconds())})
	}
}

func empty(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"allowed":true}`)
}
