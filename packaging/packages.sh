#!/bin/sh
# packages.sh list|check|install GROUP...: acts on those groups of packages.txt.
set -eu

table=$(dirname "$0")/packages.txt
policy=/usr/sbin/policy-rc.d

rows() {
    awk -v groups=" $* " 'NF && index(groups, " " $1 " ") && !seen[$2]++ { print $2, $3 }' "$table"
}

# shellcheck disable=SC2086 # CC and CPPFLAGS hold several words
is_present() {
    case $1 in
    '') ! command -v dpkg-query ;; # elsewhere there is no telling
    cc) command -v ${CC:-cc} ;;
    '<'*) printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" | ${CC:-cc} ${CPPFLAGS:-} -E - ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

missing() {
    installed=" $(dpkg-query -W -f '${db:Status-Status} ${Package}\n' 2>/dev/null |
        sed -n 's/^installed //p' | xargs) "
    rows "$@" | while read -r package sign; do
        case $installed in
        *" $package "*) ;;
        *) is_present "$sign" || echo "$package" ;;
        esac
    done | xargs
}

check() {
    packages=$(missing "$@")
    [ -n "$packages" ] || return 0
    echo "Packages are missing. On Debian 12, 'make run' installs what the program needs, or:"
    echo "    sudo apt-get install $packages"
    echo "docs/install.md has the names for other systems."
    return 1
}

# Debian starts a server as it installs it, and at every boot. The tests start their own.
install_as_root() {
    apt-get -qq update
    offered=
    servers=
    for package; do
        if apt-cache policy "$package" | grep -q '^  Candidate: [^(]'; then
            offered="$offered $package"
            [ -e "/etc/init.d/$package" ] || servers="$servers $package"
        else
            echo "This system does not offer $package; going on without it."
        fi
    done
    if [ ! -e $policy ]; then
        trap 'rm -f $policy' EXIT
        trap 'exit 1' HUP INT TERM
        printf '#!/bin/sh\nexit 101\n' >$policy
        chmod 755 $policy
    fi
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 \
        --no-remove --no-install-recommends install $offered >/dev/null
    for server in $servers; do
        [ ! -e "/etc/init.d/$server" ] || update-rc.d "$server" disable
    done
}

install_missing() {
    packages=$(missing "$@")
    [ -n "$packages" ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "Missing, by their Debian names (docs/install.md has others): $packages"
        return 0
    fi
    echo "Installing Debian packages: $packages"
    # shellcheck disable=SC2086
    if [ "$(id -u)" = 0 ]; then
        sh "$0" install-as-root $packages
    elif command -v sudo >/dev/null; then
        sudo sh "$0" install-as-root $packages
    else
        echo "That takes root, and there is no sudo. As root, run: apt-get install $packages"
        return 1
    fi
}

verb=$1
shift
case $verb in
list) rows "$@" | cut -d ' ' -f 1 ;;
check) check "$@" >&2 ;;
install) install_missing "$@" >&2 ;;
install-as-root) LC_ALL=C.UTF-8 && export LC_ALL && install_as_root "$@" ;;
*) echo "usage: $0 list|check|install GROUP..." >&2 && exit 2 ;;
esac
