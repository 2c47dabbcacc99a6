#!/bin/sh
# Installs the programs that the tests start, where they are missing.
# It asks no questions, and starts no system service.
set -eu

PATH=$PATH:/usr/sbin
for dir in /usr/lib/postgresql/*/bin /opt/homebrew/opt/postgresql*/bin /usr/local/opt/postgresql*/bin; do
	PATH=$PATH:$dir
done

programs=
packages=
need() { # program, Debian package
	if ! command -v "$1" >/dev/null; then
		programs="$programs $1"
		packages="$packages $2"
	fi
}
need redis-server redis-server
need initdb postgresql
need pgbouncer pgbouncer
need curl curl
need nginx nginx
need caddy caddy
need chromium chromium
need gcc 'gcc libc6-dev' # for the race detector
[ -n "$programs" ] || exit 0

if ! command -v apt-get >/dev/null; then
	cat >&2 <<EOF
The tests need these programs on PATH:$programs
Install them with your package manager (Homebrew: brew install redis postgresql pgbouncer nginx caddy chromium),
or run 'go test ./...', which skips the tests that need them.
EOF
	exit 1
fi

if [ "$(id -u)" != 0 ]; then
	echo "The tests need Debian packages that only root can install:$packages" >&2
	sudo -n true 2>/dev/null && exec sudo -n env PATH="$PATH" "$0"
	echo "Run 'sudo $0' once, or 'go test ./...', which skips the tests that need them." >&2
	exit 1
fi

echo "Installing Debian packages for the tests:$packages"

# Debian starts a server as it installs it, unless this file forbids that.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
	trap 'rm -f $policy' EXIT
	trap 'exit 1' HUP INT TERM
	printf '#!/bin/sh\nexit 101\n' >$policy
	chmod +x $policy
fi

export DEBIAN_FRONTEND=noninteractive
apt-get -qq update
# shellcheck disable=SC2086 # a word a package
apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $packages

# Nor should the new servers start at the next boot.
if command -v systemctl >/dev/null; then
	for package in $packages; do
		systemctl --quiet disable "$package" 2>/dev/null || true
	done
fi
