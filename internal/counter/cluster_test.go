package counter

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/freqcap/freqcap/internal/policy"
	"github.com/freqcap/freqcap/internal/testenv"
)

func TestRedirectedScriptsWhoseRepliesAreLostAreChargedOnce(t *testing.T) {
	ctx, cluster := t.Context(), testenv.Cluster(t, 0)
	from, to := cluster.Masters[0], cluster.Masters[1]
	proxy := testenv.NewProxy(t, to.URL)
	address, _ := url.Parse(proxy.URL)
	to.Client().ConfigSet(ctx, "cluster-announce-port", address.Port())
	from.Await(t, func() error {
		if !strings.Contains(from.Client().ClusterNodes(ctx).Val(), address.Host+"@") {
			return errors.New("the proxy is not yet announced")
		}
		return nil
	})
	r := redisRunner(t, &testenv.RedisServer{URL: cluster.URL})
	if err := errors.Join(r.Sync(ctx), to.Client().ScriptLoad(ctx, redisSource).Err()); err != nil {
		t.Fatal(err)
	}

	calls := []*Call{take(policy.Fixed, "b", 5, now), take(policy.Fixed, "f", 5, now)} // both start on the first master
	for _, c := range calls {
		for _, node := range []*testenv.RedisServer{to, from} {
			if err := node.Client().Do(ctx, "CLUSTER", "SETSLOT", c.slot(), "NODE", to.Client().ClusterMyID(ctx).Val()).Err(); err != nil {
				t.Fatal(err)
			}
		}
	}
	proxy.DropReply("evalsha")
	_ = r.send(time.Now().Add(time.Minute), calls)
	for _, c := range calls {
		key := "fc:" + c.Items[0].Name()
		if used := to.Client().Get(ctx, key).Val(); used != "1" || proxy.Dropped() != 1 {
			t.Errorf("%s holds %q after %d lost replies; its call ended with %v", key, used, proxy.Dropped(), c.Err)
		}
	}
}
