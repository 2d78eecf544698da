#!/bin/busybox sh
# shellcheck shell=sh
# A guest's first process. It runs each line from the console as a command, and answers with a line:
# "ANSWER", the status, and the two output streams in base64.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /etc
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
printf '%s\n' root:x:0:0::/: visitor:x:1000:1000::/: >/etc/passwd
stty raw -echo
cd /tmp || exit
echo "ANSWER,0,,"
while read -r command; do
    rm -f /stdout /stderr
    sh -c "$command" </dev/null >/stdout 2>/stderr
    echo "ANSWER,$?,$(base64 -w 0 /stdout),$(base64 -w 0 /stderr)"
done
poweroff -f
