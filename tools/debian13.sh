#!/bin/sh
# Runs the README's two commands on this checkout's tracked files, in a new and minimal Debian 13.
# Run it as ./run debian13 [--keep DIR] [ARGUMENTS OF ./run tests].
#
# Each mount is made in a namespace that ends with its command. This script sees none of them, so
# it cannot delete through one.
set -eu
checkout=$(realpath "$(dirname "$0")/..")
work=/barempi # Where the copy is. It also marks a root as ours, and as complete.

fail() {
    echo "run: $1" >&2
    exit 2
}

# Takes a title and a command.
phase() {
    title=$1 start=$(date +%s)
    shift
    echo "run: Debian 13: $title" >&2
    "$@"
    echo "run: Debian 13: $title: done in $(($(date +%s) - start)) s" >&2
}

bootstrap() {
    # shellcheck disable=SC2016
    mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)}
    [ -n "$mirror" ] || fail "apt knows no mirror of Debian; run apt-get update, or set DEBIAN_MIRROR"
    unshare --mount debootstrap --variant=minbase trixie "$root" "$mirror" >/dev/null ||
        fail "debootstrap could not install Debian 13 from $mirror; DEBIAN_MIRROR names another mirror"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/scratch"
    mkdir "$root$work"
}

# A root that was kept keeps its build folder too.
copy_checkout() {
    find "$root$work" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
    git -C "$checkout" ls-files -z |
        tar -C "$checkout" --null --ignore-failed-read -T - -c | tar -C "$root$work" -x --no-same-owner
}

# The command's processes all end with it.
inside() {
    bwrap --bind "$root" / --proc /proc --ro-bind /sys /sys --dev /dev \
        --dev-bind-try /dev/net/tun /dev/net/tun --dev-bind-try /dev/kvm /dev/kvm \
        ${CCACHE_DIR:+--bind "$CCACHE_DIR" /var/cache/ccache} \
        --unshare-pid --die-with-parent --chdir $work --clearenv --setenv HOME /root \
        ${http_proxy:+--setenv http_proxy "$http_proxy"} \
        --setenv PATH "${CCACHE_DIR:+/usr/lib/ccache:}/usr/sbin:/usr/bin" "$@"
}

install_ccache() {
    mkdir -p "$CCACHE_DIR"
    echo 'cache_dir = /var/cache/ccache' >"$root/etc/ccache.conf"
    inside env DEBIAN_FRONTEND=noninteractive apt-get -qq install ccache >/dev/null
}

if [ "${1:-}" = --keep ]; then
    [ -n "${2:-}" ] || fail "name the folder, as in ./run debian13 --keep /var/tmp/debian13"
    root=$(realpath -m "$2")
    shift 2
    if [ -e "$root" ] && [ -n "$(ls -A "$root")" ] && [ ! -f "$root/etc/dpkg/dpkg.cfg.d/scratch" ]; then
        fail "$root is neither empty nor a root that ./run debian13 has made; name another folder"
    fi
else
    scratch=$(mktemp -d -p "${TMPDIR:-/var/tmp}" barempi-debian13.XXXXXX)
    trap 'rm -rf --one-file-system "$scratch"' EXIT
    trap 'exit 130' HUP INT TERM
    root=$scratch/root
fi

[ -d "$root$work" ] || phase debootstrap bootstrap
[ -z "${CCACHE_DIR:-}" ] || install_ccache
copy_checkout
phase "./run demo" inside ./run demo
phase "./run tests" inside ./run tests "$@"
