# Gives ./run the function `need`, which takes groups of config/packages. On Debian 12 and 13 it
# installs the packages that are missing. On another system it lists them and looks for their files.
# shellcheck shell=sh disable=SC2086

os_release=${OS_RELEASE:-/etc/os-release}
# shellcheck disable=SC1090
system=$([ ! -r "$os_release" ] || . "$os_release"; echo "${ID:-unknown} ${VERSION_ID:-}")
case $system in
"debian 12" | "debian 13")
    debian=${system#* }
    # SCons, pytest, flake8 and mypy come from Debian, and belong to its Python.
    python=/usr/bin/python3
    ;;
*)
    debian=
    python=python3
    ;;
esac

# Prints the package and the sign of each row that belongs to a release and to one of some groups.
rows() {
    awk -v release="$1" -v groups=" $2 " \
        'index(groups, " " $1 " ") && index($2, release) { $1 = $2 = ""; print }' config/packages
}

packages() {
    rows "$@" | awk '!seen[$1]++ { printf " %s", $1 }'
}

# A name without an architecture means the host's package, even where arm64's is installed.
is_installed() {
    case $1 in
    *:*) names=$1 ;;
    *) names="$1:$(dpkg --print-architecture) $1:all" ;;
    esac
    dpkg-query -W -f '${db:Status-Status}\n' $names 2>/dev/null | grep -qx installed
}

install_packages() {
    missing=
    for package in $(packages "$debian" "$*"); do
        is_installed "$package" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "run: installing$missing" >&2
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    if ! command -v apt-get >/dev/null || ! command -v ${sudo:-apt-get} >/dev/null; then
        echo "run: that takes apt-get, and sudo unless you are root; install those packages and try again" >&2
        exit 1
    fi
    case $missing in *:arm64*) $sudo dpkg --add-architecture arm64 ;; esac
    $sudo apt-get -qq update
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing >/dev/null
}

has_command() { PATH=$PATH:/usr/sbin command -v "$1"; }
has_file() { [ -e "$1" ]; }
has_module() { $python -c "import $1"; }
has_header() { echo "#include <$1>" | g++ -std=c++20 -E -x c++ -; }
has_library() { [ -f "$(g++ -print-file-name="$1")" ]; }
has_arm64_library() { [ -f "$(aarch64-linux-gnu-g++ -print-file-name="$1")" ]; }
has_libfuzzer() {
    echo 'int LLVMFuzzerTestOneInput() { return 0; }' | "$1" -fsanitize=fuzzer -x c - -o /dev/null
}

look_for_packages() {
    echo "run: packages are installed only on Debian 12 and 13. By Debian 13's names, this needs:$(
        packages 13 "$*")" >&2
    missing=$(rows 13 "$*" | while read -r package kind names; do
        for name in $names; do
            if "has_$kind" "$name" </dev/null >/dev/null 2>&1; then
                continue 2
            fi
        done
        echo "run:   the $kind $name, which Debian has in $package"
    done)
    [ -n "$missing" ] || return 0
    printf "run: install what is missing from your system's packages, and try again:\n%s\n" "$missing" >&2
    exit 1
}

need() {
    if [ -n "$debian" ]; then
        install_packages "$@"
    else
        look_for_packages "$@"
    fi
}
