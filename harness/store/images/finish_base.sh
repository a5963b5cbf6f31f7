#!/bin/sh
# mmdebstrap runs this on the finished base image, to take out what came from the host.
set -eu
root=$1

rm -f "$root/etc/apt/apt.conf.d/99mmdebstrap" "$root/etc/hostname" "$root/etc/resolv.conf"
# The mirror stays, so that a Dockerfile can install packages; a password in its address does not.
sed -i -E 's#://[^/@]*@#://#' "$root/etc/apt/sources.list"
# These name the folder that the image was built in, and who built it.
find "$root/var/log" -type f \( -name '*.log' -o -name '*.xz' \) -delete

echo reprise >"$root/etc/hostname"
: >"$root/etc/resolv.conf"
printf '127.0.0.1\tlocalhost\n127.0.1.1\treprise\n::1\tlocalhost ip6-localhost ip6-loopback\n' \
  >"$root/etc/hosts"
chmod 644 "$root/etc/hostname" "$root/etc/resolv.conf" "$root/etc/hosts"
