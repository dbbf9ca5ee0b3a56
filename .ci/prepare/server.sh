#!/usr/bin/env bash
# Exim's package conflicts with Postfix's, so it is unpacked and not installed.
set -euo pipefail
target=/usr/local/lib/exim4-unpacked
if [ ! -x "$target/usr/sbin/exim4" ]; then
    scratch=$(mktemp -d)
    (cd "$scratch" && apt-get download -qq exim4-daemon-heavy)
    dpkg -x "$scratch"/exim4-daemon-heavy_*.deb "$target"
    chmod u-s "$target/usr/sbin/exim4"
    rm -r "$scratch"
fi
# The program has this account's name built in.
id Debian-exim >/dev/null 2>&1 ||
    useradd --system --user-group --no-create-home --shell /usr/sbin/nologin Debian-exim
