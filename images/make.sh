#!/usr/bin/env bash
# Remakes the demo pair: images/make.sh JDK_FOLDER OUTPUT_FOLDER. Needs root, a JDK 21 or later and a built coldspot.
# The JVM runs in its own namespaces with an empty environment, so that nothing of this machine gets into its memory.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
jdk=$1 output=$2
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
"$jdk/bin/javac" -d "$classes" "$here/Shop.java"

coproc shop {
  exec unshare --mount --uts sh -c '
    hostname demo && mount -t tmpfs none /opt && mkdir /opt/jdk /opt/shop &&
    mount --bind "$1" /opt/jdk && cp "$2"/*.class /opt/shop && cd /opt/shop &&
    exec env -i /opt/jdk/bin/java -XX:+UseParallelGC -XX:ParallelGCThreads=4 -Xms12m -Xmx64m -Xmn6m \
      -XX:+UseAdaptiveSizePolicyWithSystemGC -XX:MinHeapFreeRatio=20 -XX:MaxHeapFreeRatio=35 \
      -XX:-UsePerfData -XX:-UseContainerSupport -Duser.name=demo -Duser.home=/opt/shop Shop' sh "$jdk" "$classes"
}
snapshot_after() {
  echo "$1" >&"${shop[1]}"
  read -r <&"${shop[0]}"
  node "$here/../dist/coldspot.cjs" snapshot "$shop_PID" -o "$output/$2.core.gz"
}
snapshot_after 2000 before
snapshot_after 60000 after
kill "$shop_PID"

if gzip -dc "$output"/{before,after}.core.gz | grep -a -F -e "$here" -e "$jdk" -e "$HOME/" -e "$classes" >/dev/null; then
  echo 'A path of this machine is in the images. Use a JDK build that does not embed its install folder.' >&2
  exit 1
fi
