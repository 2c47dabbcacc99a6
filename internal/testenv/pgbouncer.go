package testenv

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// PgBouncer puts a pooler in transaction mode before the database at
// postgresURL, and returns the same URL through it. Clients share four server
// connections in turn, so whatever leans on session state soon fails.
// Settings, as in "auth_type = md5", take precedence.
func PgBouncer(t TB, postgresURL string, settings ...string) string {
	t.Helper()
	program := Program(t, "pgbouncer")
	target, err := url.Parse(postgresURL)
	check(t, err)
	dir, addr := TempDir(t), FreeAddr(t)
	config := fmt.Sprintf(`[databases]
* = host=%s port=%s user=%s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
max_client_conn = 300
%s
`, target.Hostname(), target.Port(), target.User.Username(), portOf(addr), strings.Join(settings, "\n"))
	file := filepath.Join(dir, "pgbouncer.ini")
	check(t, os.WriteFile(file, []byte(config), 0o600))
	check(t, os.Chmod(file, 0o644))
	p := start(t, unprivileged(t, dir, program, file), dir, syscall.SIGKILL)
	t.Cleanup(p.Kill)
	p.Await(t, Listening(addr))
	target.Host = addr
	return target.String()
}
