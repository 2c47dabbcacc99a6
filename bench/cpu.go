package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// cpuTimes is the processor time of the service, Redis, Postgres and the load
// generator, in that order.
type cpuTimes [4]time.Duration

func (c cpuTimes) since(before cpuTimes) cpuTimes {
	for i := range c {
		c[i] -= before[i]
	}
	return c
}

// cpu reads /proc, and so gives zeros on systems other than Linux. The servers'
// times include their children's, living or not.
func (b *bench) cpu(svc *service) (times cpuTimes) {
	const tick = 10 * time.Millisecond
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil {
			continue
		}
		own := time.Duration(stat.UTime+stat.STime) * tick
		for i, pid := range []int{svc.PID(), b.redis.PID(), b.postgres.PID()} {
			if stat.PID == pid || stat.PPID == pid {
				times[i] += own + time.Duration(stat.CUTime+stat.CSTime)*tick
			}
		}
		if stat.PID == os.Getpid() {
			times[3] = own
		}
	}
	return times
}

var notInFileNames = regexp.MustCompile(`[^a-z0-9]+`)

// startProfile begins a CPU profile that lasts a turn, if one is wanted and the
// service offers it. The function returned waits for it and saves it.
func (b *bench) startProfile(s *scope, svc *service, label string) (save func()) {
	if b.profileDir == "" || svc.profile == nil {
		return func() {}
	}
	var profile []byte
	done := make(chan error, 1)
	go func() {
		var err error
		profile, err = svc.profile(max(1, int(b.duration.Seconds())))
		done <- err
	}()
	return func() {
		s.must(<-done)
		s.must(os.MkdirAll(b.profileDir, 0o755))
		name := notInFileNames.ReplaceAllString(strings.ToLower(label), "-") + ".prof"
		s.must(os.WriteFile(filepath.Join(b.profileDir, name), profile, 0o644))
	}
}
