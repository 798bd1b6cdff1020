#!/bin/busybox sh
# shellcheck shell=dash
# Process 1 in the guest of scripts/guest. It runs /command, then writes its status and out/ to the first disk as a tar.
set -e
/bin/busybox --install -s /bin
export PATH=/bin:/work HOME=/root
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
chmod 1777 /tmp /work /work/out
chown user:user /home/user

# Namespaces are probed in parallel, so their device names do not follow their ids.
disk() {
  local id
  until id=$(grep -lx "$1" /sys/block/nvme*/nsid 2>/dev/null) && [ -b "/dev/$(basename "${id%/nsid}")" ]; do sleep 0.05; done
  echo "/dev/$(basename "${id%/nsid}")"
}
result=$(disk 1)
mount -t ext4 "$(disk 2)" /mnt/disk
chmod 1777 /mnt/disk

# The command writes to pipes, so that it does not take the serial ports for a terminal.
relay() {
  stty raw -echo 115200 <"$2"
  exec cat "$1" >"$2"
}
mkfifo -m 666 /run/stdout /run/stderr
relay /run/stdout /dev/ttyS1 &
stdout_relay=$!
relay /run/stderr /dev/ttyS2 &
stderr_relay=$!

cd /work
status=0
setsid sh /command </dev/null >/run/stdout 2>/run/stderr || status=$?

# Whatever the command left running would hold the pipes open.
for process in /proc/[0-9]*; do
  case ${process#/proc/} in
    1 | "$stdout_relay" | "$stderr_relay") ;;
    *) kill -KILL "${process#/proc/}" 2>/dev/null || true ;;
  esac
done
wait "$stdout_relay" "$stderr_relay"

mkdir -p out
rm -rf status
echo "$status" >status
tar -cf "$result" out status
sync
reboot -f
