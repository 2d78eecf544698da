#!/bin/sh
# fetch.sh ARCHITECTURE FOLDER: unpacks Debian's kernel, busybox and, for a foreign architecture, the
# libraries to link with into FOLDER/tree. apt keeps its state in FOLDER; nothing is installed.
set -eu

architecture=$1
mkdir -p "$2"
folder=$(realpath "$2")
list() { sh packaging/packages.sh list "$@"; }
private() {
    "$@" -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
        -o Dir::State="$folder/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$folder/apt" \
        -o APT::Sandbox::User="$(id -un)"
}

rm -rf "$folder/tree" "$folder/debs"
mkdir -p "$folder/apt/lists/partial" "$folder/debs"
private apt-get update
kernel=$(private apt-cache depends "linux-image-cloud-$architecture" |
    awk '/Depends: linux-image/ { print $2 }')
packages="$kernel $(list inside)"
if [ "$architecture" = arm64 ]; then
    packages="$packages $(list inside-arm64) $(list build static | grep -e -dev | grep -vx libc6-dev)"
fi
echo "Fetching for the $architecture guest: $(echo "$packages" | xargs)"
cd "$folder/debs"
# shellcheck disable=SC2086
private apt-get download $packages
for package in *.deb; do
    dpkg-deb -x "$package" ../tree
done
rm -rf ../debs ../tree/lib/modules ../apt
