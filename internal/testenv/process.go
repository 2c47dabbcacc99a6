package testenv

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// patience bounds every wait for a server. It allows for a very busy machine.
const patience = 60 * time.Second

// Process is a running child program.
type Process struct {
	cmd  *exec.Cmd
	log  string
	kill syscall.Signal
	done chan struct{}
}

// Start runs cmd until t's cleanup or the end of this process. Output that cmd
// does not direct elsewhere is kept for Output.
func Start(t TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := start(t, cmd, TempDir(t), syscall.SIGKILL)
	t.Cleanup(p.Kill)
	return p
}

// start logs to a file in dir, and leaves the cleanup to its caller. The kill
// signal is the one that ends the program and its own children at once.
func start(t TB, cmd *exec.Cmd, dir string, kill syscall.Signal) *Process {
	t.Helper()
	log, err := os.CreateTemp(dir, "*.log")
	check(t, err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	check(t, cmd.Start())
	p := &Process{cmd: cmd, log: log.Name(), kill: kill, done: make(chan struct{})}
	dismiss, err := onOurDeath(`kill -"$1" "$2"`, strconv.Itoa(int(kill)), strconv.Itoa(p.PID()))
	if err != nil {
		p.Signal(kill)
	}
	check(t, err)
	go func() {
		_ = cmd.Wait()
		dismiss()
		close(p.done)
	}()
	return p
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends sig, unless the process has ended.
func (p *Process) Signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

// Wait returns the exit code once the process has ended: -1 if a signal ended it.
func (p *Process) Wait() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process as a crash would, and waits for it. It may be repeated.
func (p *Process) Kill() {
	p.Signal(p.kill)
	<-p.done
}

// Output returns what the process has printed so far.
func (p *Process) Output() string {
	out, _ := os.ReadFile(p.log)
	return string(out)
}

// Await polls ready until it returns nil. It fails t, showing the output, if
// the process ends first or a minute passes.
func (p *Process) Await(t TB, ready func() error) {
	t.Helper()
	deadline := time.After(patience)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-p.done:
			t.Fatalf("%s ended with %v:\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.Output())
		case <-deadline:
			t.Fatalf("%s is not ready: %v\n%s", filepath.Base(p.cmd.Path), err, p.Output())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// onOurDeath has a shell run script when this process ends, however it ends,
// unless dismiss is called first. The shell waits on a pipe that only this
// process holds open, in a process group of its own where Ctrl-C misses it.
func onOurDeath(script string, args ...string) (dismiss func(), err error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", "read -r _; " + script, "sh"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}, nil
}

// unprivileged returns a command that runs in dir. Under root it runs as the
// user nobody, who is given dir.
func unprivileged(t TB, dir, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if os.Geteuid() != 0 {
		return cmd
	}
	nobody, err := user.Lookup("nobody")
	check(t, err)
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	check(t, errors.Join(uidErr, gidErr, os.Chown(dir, uid, gid)))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	return cmd
}

// WithFileLimit returns a command that runs cmd's program, and lets it write no file past this many
// bytes. To that program the disk then seems full, whether or not it runs as root.
func WithFileLimit(cmd *exec.Cmd, bytes int) *exec.Cmd {
	const blockBytes = 512 // the unit of ulimit in a POSIX shell
	script := fmt.Sprintf(`ulimit -f %d && exec "$@"`, bytes/blockBytes)
	limited := exec.Command("/bin/sh", append([]string{"-c", script, "sh", cmd.Path}, cmd.Args[1:]...)...)
	limited.Env = cmd.Env
	limited.Dir = cmd.Dir
	return limited
}

// FreeAddr returns a loopback host:port that stays free for t, even while its
// server is down: the port lies below those given to outgoing connections, and
// other test binaries see it as taken because its UDP twin is held.
func FreeAddr(t TB) string {
	t.Helper()
	for range 1000 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		claim, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", addr); err == nil {
			check(t, listener.Close())
			return addr
		}
	}
	t.Fatalf("testenv: no loopback port is free")
	return ""
}

// Listening returns a check for Await that passes once addr takes connections.
func Listening(addr string) func() error {
	return func() error {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
