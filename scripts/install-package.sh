#!/bin/sh
# Usage: install-package.sh PACKAGE PROGRAM PURPOSE
# Installs a system package if its program is missing and no password is needed. Builds work without, so this never fails.
package=$1 program=$2 purpose=$3
command -v "$program" >/dev/null && exit 0

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

install_package() {
    if command -v apt-get; then
        as_root apt-get update
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$package"
    elif command -v dnf; then
        as_root dnf install -y "$package"
    elif command -v apk; then
        as_root apk add "$package"
    elif command -v pacman; then
        as_root pacman -S --noconfirm --needed "$package"
    else
        return 1
    fi
}

echo "Installing $package, for $purpose." >&2
install_package >/dev/null 2>&1 || cat >&2 <<MESSAGE
$package could not be installed. Builds work without it, but it is needed for $purpose.
On Linux, install the package, as in: sudo apt-get install $package
MESSAGE
