#!/bin/sh
# Installs bubblewrap where it is missing and no password is needed. Builds work without it, so this never fails.
command -v bwrap >/dev/null && exit 0

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

install_package() {
    if command -v apt-get; then
        as_root apt-get update
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends bubblewrap
    elif command -v dnf; then
        as_root dnf install -y bubblewrap
    elif command -v apk; then
        as_root apk add bubblewrap
    elif command -v pacman; then
        as_root pacman -S --noconfirm --needed bubblewrap
    else
        return 1
    fi
}

echo "Installing bubblewrap, the sandbox for agents' code." >&2
install_package >/dev/null 2>&1 || cat >&2 <<'MESSAGE'
bubblewrap could not be installed. Builds work without it; running agents' Python or bash, and its tests, do not.
On Linux, install the package, as in: sudo apt-get install bubblewrap
MESSAGE
