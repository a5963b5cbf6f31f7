#!/busybox sh
# shellcheck shell=dash
# Process 1 of a machine without Reprise. It mounts what the daemon would. For each number that comes
# on the serial port, it runs that file of /commands and answers with the exit status.
set -e
/busybox mkdir -p /bin /dev /sys /image /disk /new
/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t sysfs sys /sys
for module in /modules/*; do insmod "$module"; done
until [ -e /dev/pmem1 ]; do sleep 0.1; done
for cache in /sys/block/pmem*/queue/write_cache; do echo "write through" >"$cache"; done
mount -t erofs -o ro,dax=always /dev/pmem0 /image
mount -t ext4 -o dax=always,nobarrier /dev/pmem1 /disk
echo 4294967295 >/sys/fs/ext4/pmem1/mb_stream_req
mkdir /disk/upper /disk/work
mount -t overlay -o xino=on,lowerdir=/image,upperdir=/disk/upper,workdir=/disk/work overlay /new
mount -t proc proc /new/proc
mount -t devtmpfs dev /new/dev

set +e
stty -echo
export PATH=/usr/bin:/usr/sbin LANG=C.UTF-8 HOME=/root
echo "status 0"
while read -r number; do
  read -r command <"/commands/$number"
  /busybox chroot /new /bin/bash -c "cd; $command" </dev/null >/dev/null 2>&1
  echo "status $?"
done
