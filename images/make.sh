#!/usr/bin/env bash
# Remakes the demo pair: images/make.sh JDK_FOLDER OUTPUT_FOLDER. Needs root, gcc, a JDK 25 or later and a built coldspot.
# The JVM runs in its own namespaces with an empty environment, so that nothing of this machine gets into its memory.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
jdk=$1 output=$2
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
"$jdk/bin/javac" -g -d "$classes" "$here/Shop.java"
(cd "$here" && gcc -shared -fPIC -I"$jdk/include" -I"$jdk/include/linux" shop.c -o "$classes/libshop.so")

coproc shop {
  exec unshare --mount --uts sh -c '
    hostname demo && mount -t tmpfs none /opt && mkdir /opt/jdk /opt/shop &&
    mount --bind "$1" /opt/jdk && cp "$2"/* /opt/shop && cd /opt/shop &&
    exec env -i /opt/jdk/bin/java -XX:+UseParallelGC -XX:ParallelGCThreads=4 -Xms12m -Xmx64m -Xmn6m \
      -XX:+UseAdaptiveSizePolicyWithSystemGC -XX:MinHeapFreeRatio=20 -XX:MaxHeapFreeRatio=35 \
      -XX:+PerfDisableSharedMem -XX:-UseContainerSupport -XX:MaxDirectMemorySize=96m \
      --enable-native-access=ALL-UNNAMED -Djava.library.path=/opt/shop -Duser.name=demo -Duser.home=/opt/shop Shop 2>&1' sh "$jdk" "$classes"
}
snapshot_after() {
  echo "$1" >&"${shop[1]}"
  read -r <&"${shop[0]}"
  node "$here/../dist/coldspot.cjs" snapshot "$shop_PID" -o "$output/$2.core" --force
}
snapshot_after 2000 before
snapshot_after 60000 after
kill "$shop_PID"
# Smaller than what a snapshot can afford the time for.
gzip -9nf "$output"/{before,after}.core
chmod 644 "$output"/{before,after}.core.gz

if gzip -dc "$output"/{before,after}.core.gz | grep -a -F -e "$here" -e "$jdk" -e "$HOME/" -e "$classes" >/dev/null; then
  echo 'A path of this machine is in the images. Use a JDK build that does not embed its install folder.' >&2
  exit 1
fi
