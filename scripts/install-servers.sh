#!/bin/sh
# Usage: install-servers.sh VENV. Gets the Postgres and MariaDB programs that the tests start servers with:
# the system's packages, or else conda-forge's in VENV/servers. tests/database_servers.py looks in the same places.
servers=$1/servers
for folder in "$servers/bin" /usr/sbin /usr/libexec /usr/lib/postgresql/*/bin; do PATH=$PATH:$folder; done

provide() { # Debian's package, its program, and conda-forge's package
    sh "$(dirname "$0")/install-package.sh" "$1" "$2" "the tests that read a database server"
    command -v "$2" >/dev/null || ls /usr/lib/postgresql/*/bin/"$2" >/dev/null 2>&1 && return
    command -v micromamba >/dev/null || return 0
    [ -d "$servers" ] && verb=install || verb=create
    micromamba "$verb" --quiet --yes --prefix "$servers" --override-channels --channel conda-forge "$3" || true
}

provide postgresql initdb postgresql
provide mariadb-server-core mariadb-install-db mariadb
provide mariadb-client-core my_print_defaults mariadb # which mariadb-install-db runs
