#!/bin/sh
# fresh.sh FOLDER [ARGUMENTS OF MAKE TEST]: tries the README's two commands as a new user would, as
# an ordinary user with sudo, on a clone of HEAD, in a bare Debian 12 that it makes in FOLDER.
set -eu

if [ "$(id -u)" != 0 ]; then
    echo "$0 needs root, for debootstrap and chroot." >&2
    exit 1
fi
# In namespaces of its own, its mounts and whatever it leaves running end with it.
[ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child --mount-proc sh "$0" "$@"

root=$1
shift
# shellcheck disable=SC2016 # apt's own notation
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
rm -rf "$root"
mkdir -p "$root"
debootstrap --variant=minbase --include=ca-certificates,git,make,sudo bookworm "$root" \
    ${mirror:+"$mirror"} >"$root.log"

# chroot has to lead to the top of a mount, or the tests could make no namespaces inside.
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind /sys "$root/sys"
mount --rbind /dev "$root/dev"
cp /etc/hosts "$root/etc"
chroot "$root" useradd --create-home user
echo 'user ALL=NOPASSWD: ALL' >"$root/etc/sudoers.d/user"
git clone --quiet --no-hardlinks . "$root/home/user/stacktop"
chroot "$root" chown -R user: /home/user

as_user() {
    chroot --userspec user:user "$root" env -i -C /home/user/stacktop HOME=/home/user \
        PATH=/usr/bin:/bin LANG=C.UTF-8 "$@"
}

if as_user make; then
    echo "Plain make should have found packages missing." >&2
    exit 1
fi
as_user make run >"$root/report"
cat "$root/report"
grep -q 'Hot paths' "$root/report"
as_user make test "$@"
[ ! -e "$root/usr/sbin/policy-rc.d" ]
if grep -lx -e postgres -e redis-server /proc/[0-9]*/comm; then
    echo "A server was left running." >&2
    exit 1
fi
