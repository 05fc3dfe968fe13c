#!/bin/sh
# tree.sh DIR PACKAGE... unpacks packages of Debian 13, with all that they depend on, into DIR.
# It needs no root, runs none of their scripts, and leaves the host's apt as it is. ARCH may name another architecture.
set -eu
mkdir -p "$(dirname "$1")"
tree=$(realpath "$1") arch=${ARCH:-$(dpkg --print-architecture)}
shift

command -v apt-get >/dev/null || { echo "Fetching Debian's packages needs apt-get." >&2; exit 1; }
mirror=${DEBIAN_MIRROR:-$(apt-get update --print-uris | sed -n "s|^'\(.*/debian\)/dists/.*|\1|p" | head -n 1)}
[ -n "$mirror" ] || { echo "This machine's apt has no Debian mirror; set DEBIAN_MIRROR to the URL of one." >&2; exit 1; }

scratch=$(mktemp -d "$tree.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial archives/partial root/usr/bin root/usr/sbin root/usr/lib root/usr/lib64
: >status
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
private_apt() {
  apt-get -qq -o Dir::Etc::sourcelist="$PWD/sources.list" -o Dir::Etc::sourceparts=- -o Dir::State::lists="$PWD/lists" \
    -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 \
    -o APT::Architecture="$arch" -o APT::Architectures="$arch" "$@"
}
private_apt update --error-on=any
private_apt install --download-only --no-install-recommends "$@"

for package in archives/*.deb; do dpkg-deb --extract "$package" root; done
for dir in bin sbin lib lib64; do [ -e "root/$dir" ] || ln -s "usr/$dir" "root/$dir"; done
# Slurm's daemons go by the name that they are called with, which a package's script would link.
for program in root/usr/sbin/*-wlm; do [ ! -e "$program" ] || ln -s "${program##*/}" "${program%-wlm}"; done
mv root "$tree"
