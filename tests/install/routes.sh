#!/bin/sh
# routes.sh BUILD [ROUTE...] takes each way of getting backtick as a stranger would: outside the
# checkout, not as root, and in a path with spaces. Each must find a bug and open its trace.
# `fetch`, `readme` and `debian13` take the last commit, and the others the build.
# shellcheck disable=SC2016 # quoted commands are expanded by the shell that runs them
set -eu

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
build=$(CDPATH='' cd -- "$1" && pwd)
shift
[ $# -gt 0 ] || set -- package pkgconfig shells fetch deb readme debian13

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"

# What the commands of a route may call. `expect CODE TEXT COMMAND...` checks a code and an output.
prelude='set -eu
expect() {
    wanted=$1 text=$2 code=0
    shift 2
    output=$("$@" 2>&1) || code=$?
    case $code:$output in "$wanted":*"$text"*) return ;; esac
    printf "%s\n%s: wanted exit code %s and \"%s\", got %s\n" "$output" "$*" "$wanted" "$text" $code
    exit 1
}
# check_project BACKTICK CMAKE_OPTIONS...
check_project() {
    backtick=$1
    shift
    cmake -S shop -B "shop build" "$@"
    cmake --build "shop build" --config Release --parallel "$(nproc)"
    expect 8 "3 tests failed out of 5" ctest --test-dir "shop build" -C Release
    expect 8 "the till has 1 of 2 sales" ctest --test-dir "shop build" -C Release -V -R two_clerks
    (cd "shop build" && expect 0 "write till_total" "$backtick" show)
    expect 1 "till_total == 2" env PATH=/nowhere "$(find "shop build" -type f -name own_main)"
    rm -rf "shop build"
}
# check_pkg_config BACKTICK COMPILER PACKAGE
check_pkg_config() {
    eval "$2 -Werror shop/own_main.c shop/till.c -o own_main $(pkg-config --cflags --libs "$3")"
    expect 1 "till_total == 2" env PATH=/nowhere ./own_main
    expect 0 "read till_total" "$1" show
}
'

# Makes $home, with the project and a prefix that has been moved.
prepare_home() {
    home="$work/$route home"
    mkdir "$home"
    cp -R "$checkout/tests/install/project" "$home/shop"
    cmake --install "$build/configs" --prefix "$home/first"
    mv "$home/first" "$home/a prefix"
}

in_home() {
    set -- env -C "$home" HOME="$home" sh -c "$prelude$1"
    if [ "$(id -u)" -eq 0 ]; then
        chown -R 65534:65534 "$home"
        set -- setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
    fi
    "$@"
}

route_package() {
    prepare_home
    in_home 'prefix="$HOME/a prefix"
        check_project "$prefix/bin/backtick" -DCMAKE_PREFIX_PATH="$prefix" -G "Unix Makefiles"
        check_project "$prefix/bin/backtick" -DCMAKE_PREFIX_PATH="$prefix" \
            -G "Ninja Multi-Config" -DCMAKE_C_COMPILER=clang'
}

route_pkgconfig() {
    prepare_home
    in_home 'export PKG_CONFIG_PATH="$HOME/a prefix/lib/pkgconfig"
        check_pkg_config "a prefix/bin/backtick" gcc backtick
        check_pkg_config "a prefix/bin/backtick" clang backtick-clang
        eval "expect 1 error gcc -c shop/till.c $(pkg-config --cflags backtick-clang)"
        eval "expect 1 error clang -c shop/till.c $(pkg-config --cflags backtick)"'
}

route_shells() {
    prepare_home
    in_home 'PATH="$HOME/a prefix/bin:$PATH"
        export TMUX_TMPDIR="$HOME"
        trap "tmux -L shells kill-server" EXIT
        # Types the keys and a Tab, and waits for the text.
        completes() {
            tmux -L shells send-keys -t "$shell" C-u C-l "$1" Tab
            for _ in $(seq 100); do
                tmux -L shells capture-pane -t "$shell" -p | grep -qF -e "$2" && return
                sleep 0.1
            done
            tmux -L shells capture-pane -t "$shell" -p
            exit 1
        }
        expect 0 "--keep-going" man backtick
        echo ". ~/a*/share/bash-completion/completions/backtick" >.bashrc
        echo "fpath+=(~/a*/share/zsh/site-functions); autoload compinit; compinit -u" >.zshrc
        for shell in bash zsh; do
            tmux -L shells new-session -d -s "$shell" "$shell" -i
            completes "backtick expl" "backtick explain"
            completes "backtick run --kee" "--keep-going"
            completes "backtick run --mode exh" "--mode exhaustive"
            completes "backtick run --mode=fu" "--mode=fuzz"
            completes "backtick run shop/own" "shop/own_main.c"
            completes "backtick run --out a" "--out a\\ prefix/"
        done'
}

# The project's own settings are ones that backtick's sources could not be built with.
route_fetch() {
    prepare_home
    git clone -q --bare --no-hardlinks "$checkout" "$home/backtick.git"
    in_home 'rm -r "a prefix"
        check_project "$HOME/shop build/_deps/backtick-build/backtick" \
            -DCMAKE_C_FLAGS=-Werror=declaration-after-statement -DCMAKE_UNITY_BUILD=ON \
            -DREPOSITORY="file://$HOME/backtick.git" -DCOMMIT="$(git -C backtick.git rev-parse HEAD)"'
}

# prepare_root RELEASE makes $root, a minimal Debian with a user who has sudo. DEBIAN_ROOTS may name
# a folder with a fresh debootstrap of each release to copy, and MIRROR where to get one.
prepare_root() {
    [ "$(id -u)" -eq 0 ] || { echo "this route needs root, for chroot" && exit 1; }
    base=${DEBIAN_ROOTS:-$work}/$1
    [ -d "$base" ] || debootstrap --variant=minbase "$1" "$base" ${MIRROR:+"$MIRROR"}
    root=$work/$route
    cp -a "$base" "$root"
    in_root 'apt-get update -q && apt-get install -qy --no-install-recommends sudo
        useradd -m stranger && echo "stranger ALL=NOPASSWD: ALL" >/etc/sudoers.d/stranger'
    home="$root/home/stranger/my work"
    mkdir "$home"
}

# The mounts and the processes end with the namespace.
in_root() {
    unshare --mount --pid --fork chroot "$root" env -i PATH=/usr/sbin:/usr/bin sh -ec '
        mount -t proc proc /proc
        mount -t sysfs -o ro sysfs /sys
        mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
        mount -t tmpfs tmpfs /dev/shm
        DEBIAN_FRONTEND=noninteractive sh -ec "$@"' sh "$1" sh "${2:-}" </dev/null
}

as_stranger() {
    in_root 'chown -R stranger: /home/stranger && cd /home/stranger/my* &&
        runuser -u stranger -- sh -c "$1"' "$prelude$1"
}

route_deb() {
    prepare_root bookworm
    cpack --config "$build/CPackConfig.cmake" -B "$work/packages"
    cp "$work"/packages/*.deb "$root/tmp"
    cp -R "$checkout/tests/install/project" "$home/shop"
    in_root 'apt-get install -qy --no-install-recommends /tmp/*.deb'
    as_stranger 'expect 1 "sold 2" backtick run /usr/share/doc/backtick/docs/examples/last_ticket.c
        expect 0 "sold 2" backtick show
        ls /usr/share/zsh/vendor-completions/_backtick /usr/share/man/man1/backtick.1*'
    in_root 'apt-get install -qy --no-install-recommends cmake make pkg-config'
    as_stranger 'check_project backtick; check_pkg_config backtick cc backtick'
}

follow_readme() {
    prepare_root "$1"
    git -C "$checkout" archive HEAD | tar -x -C "$home"
    as_stranger 'expect 0 "FAIL at tick" ./dev demo; ./dev test'
}

route_readme() {
    follow_readme bookworm
}

route_debian13() {
    follow_readme trixie
}

failed=0
for route; do
    start=$(date +%s)
    # Inside an `if`, set -e would not apply.
    set +e
    (set -e && "route_$route") >"$work/log" 2>&1
    code=$?
    set -e
    if [ "$code" -eq 0 ]; then outcome=passed; else outcome=FAILED failed=1; fi
    [ "$code" -eq 0 ] || tail -n 150 "$work/log"
    echo "$route $outcome in $(($(date +%s) - start)) s"
done
exit "$failed"
