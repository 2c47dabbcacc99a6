// Bench runs freqcap and its rivals in turn on one Redis and one Postgres,
// checks their decisions, and prints how they compare. From this folder:
//
//	go run . -suite single,batch -envoy PATH -gubernator PATH
//
// A suite is a file suite_NAME.go and a line in suites. Most suites only list
// contenders for race; another protocol needs just a load.Caller.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/freqcap/freqcap/internal/testenv"
)

type suite struct {
	name string
	run  func(*bench)
}

var suites = []suite{
	{"single", singleSuite},
	{"batch", batchSuite},
	{"durable", durableSuite},
	{"embedded", embeddedSuite},
	{"latency", latencySuite},
	{"memory", memorySuite},
	{"algorithms", algorithmsSuite},
	{"scale", scaleSuite},
	{"grpc", grpcSuite},
	{"client", clientSuite},
	{"lease", leaseSuite},
	{"flood", floodSuite},
	{"calls", callsSuite},
	{"stores", storesSuite},
	{"commands", commandsSuite},
	{"console", consoleSuite},
	{"overload", overloadSuite},
	{"history", historySuite},
}

// bench is one run: its settings, and the stores that every contender uses.
type bench struct {
	duration    time.Duration
	rounds      int
	only        *regexp.Regexp
	historyLoad time.Duration
	profileDir  string
	envoyTuning string
	historyURL  string
	path        struct{ freqcap, earlier, envoy, gubernator, baseline string }

	scope    *scope
	redis    *testenv.RedisServer
	postgres *testenv.PostgresServer
	failed   bool
}

func main() {
	b := &bench{}
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	chosen := flag.String("suite", "single,batch,durable", "which to run, with commas, or all: "+strings.Join(names, ", "))
	flag.DurationVar(&b.duration, "duration", 4*time.Second, "how long each turn is measured, after a quarter of that to warm up")
	flag.IntVar(&b.rounds, "rounds", 3, "turns for each contender; tables show the median turn")
	flag.Func("only", "run only the contenders whose names match this `regexp`", func(s string) (err error) {
		b.only, err = regexp.Compile(s)
		return err
	})
	flag.StringVar(&b.profileDir, "profile", "", "save a CPU profile of each of freqcap's turns in this `folder`")
	flag.StringVar(&b.path.freqcap, "freqcap", "", "`path` of freqcap (default: build it)")
	flag.StringVar(&b.path.earlier, "earlier", "", "`path` of another freqcap, which takes a turn after each of freqcap's")
	flag.StringVar(&b.path.envoy, "envoy", "", "`path` of envoyproxy/ratelimit's server (default: leave it out)")
	flag.StringVar(&b.path.gubernator, "gubernator", "", "`path` of Gubernator (default: leave it out)")
	flag.StringVar(&b.envoyTuning, "envoy-tuning", "REDIS_POOL_SIZE=1 "+rareGC, "the environment of tuned Envoy")
	flag.StringVar(&b.historyURL, "history-postgres", "", "`URL` of a database in which the history suite keeps its traffic between runs (default: load it anew)")
	flag.DurationVar(&b.historyLoad, "history-load", time.Hour, "how long the history suite may load; with -history-postgres the next run goes on from there, and 0 times what is loaded")
	flag.Parse()

	if *chosen == "all" {
		*chosen = strings.Join(names, ",")
	}
	err := within(func(s *scope) {
		if b.rounds < 1 || b.duration <= 0 || flag.NArg() > 0 {
			s.Fatalf("-rounds and -duration must be above zero, and every argument a flag")
		}
		var plan []suite
		for name := range strings.SplitSeq(*chosen, ",") {
			i := slices.Index(names, name)
			if i < 0 {
				s.Fatalf("there is no suite %q; choose from %s", name, strings.Join(names, ", "))
			}
			plan = append(plan, suites[i])
		}
		b.run(s, plan)
	})
	if err == nil && b.failed {
		err = errors.New("a contender failed, as its table says")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(s *scope, plan []suite) {
	b.scope = s
	b.redis = testenv.Redis(s)
	b.postgres = testenv.OwnPostgres(s, "fsync=on")
	fmt.Printf("%d cores, %s/%s, Redis %s; median of %d turns of %v\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH,
		b.redisInfo(s, "Server", "redis_version"), b.rounds, b.duration)
	for _, suite := range plan {
		suite.run(b)
	}
}

func (b *bench) redisInfo(s *scope, section, field string) string {
	info, err := b.redis.Client().InfoMap(s.ctx, section).Result()
	s.must(err)
	return info[section][field]
}
