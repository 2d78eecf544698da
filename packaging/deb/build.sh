#!/bin/sh
# build.sh FOLDER: makes a package there, of the tree that `make deb` has staged in FOLDER/deb.
set -eu
umask 022

work=$1/deb
tree=$work/debian/stacktop
docs=$tree/usr/share/doc/stacktop
version=$("$tree/usr/bin/stacktop" --version | cut -d ' ' -f 2)

strip --remove-section=.comment "$tree/usr/bin/stacktop"
mkdir -p "$tree/DEBIAN" "$docs"
install -m 644 docs/*.md "$docs"
[ ! -f CHANGELOG.md ] || gzip -9n <CHANGELOG.md >"$docs/changelog.gz"
gzip -9n "$tree/usr/share/man/man1/stacktop.1"

# These two are compiled into the program, so their notices go with it.
contained='libiberty-dev uthash-dev'
install -m 644 packaging/deb/copyright "$docs"
for package in $contained; do
    printf '\n==== From the Debian package %s ====\n\n' "$package"
    cat "/usr/share/doc/$package/copyright"
done >>"$docs/copyright"
# shellcheck disable=SC2016,SC2086
sources=$(dpkg-query -W -f '${source:Package} (= ${source:Version}), ' $contained)

# Capstone is loaded on demand, which dpkg-shlibdeps cannot see.
capstone=libcapstone$(pkg-config --modversion capstone | cut -d . -f 1)
maintainer="${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>"
cp packaging/deb/control "$work/debian"
printf 'stacktop (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- %s  %s\n' \
    "$version" "$maintainer" "$(date -R)" >"$work/debian/changelog"
(
    cd "$work"
    dpkg-shlibdeps debian/stacktop/usr/bin/stacktop
    dpkg-gencontrol -Pdebian/stacktop -Vcapstone="$capstone" -DMaintainer="$maintainer" \
        -DBuilt-Using="${sources%, }"
    cd debian/stacktop
    find usr -type f -exec md5sum {} + >DEBIAN/md5sums
)
dpkg-deb --root-owner-group --build "$tree" "$1"
