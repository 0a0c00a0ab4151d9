// Runs test/cases/Emulated.java on an emulated machine, and leaves jcmd's answers, the snapshots that coldspot took there, and the core.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CASES } from './cases.ts';
import { emulate, KIT } from './emulated.ts';
import { jdks, ROOT } from './jdks.ts';

/** The second signs return addresses. QEMU's own algorithm for that is much quicker than the real one. */
const MACHINES = {
  '4 KiB pages': { kernel: 'vmlinuz', cpu: 'cortex-a72', needsDrivers: true },
  '64 KiB pages and signed returns': { kernel: 'vmlinuz-64k', cpu: 'max,sve=off,pauth-impdef=on' },
};

const script = (major, flags) => `JDK=/usr/lib/jvm/java-${major}-openjdk-arm64; mkfifo ../in ../replies
$JDK/bin/java ${flags.join(' ')} -Xmx64m -Xbatch -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Emulated::*' '-XX:CompileCommand=dontinline,Emulated::*' \\
  --enable-native-access=ALL-UNNAMED -Djava.library.path=/cases -cp /cases Emulated < ../in > ../replies &
pid=$!; exec 3> ../in 4< ../replies; read reply <&4; echo $reply
for each in dev proc; do mount -o bind /$each /node/$each; done; mount -o bind /tmp/out /node/tmp
snapshot() { chroot /node /usr/bin/node /coldspot/dist/coldspot.cjs snapshot $pid --sample 0 -o /tmp/$1 > /dev/null; }
printf 'Thread.print\\nGC.run\\nGC.class_histogram\\n' > ../commands
$JDK/bin/jcmd -J-Xint -J-XX:+UseSerialGC -J-Dsun.tools.attach.attachTimeout=100000 $pid -f ../commands > jcmd.txt
snapshot resting
echo busy >&3; read reply <&4
for task in /proc/$pid/task/*; do grep -q busy $task/comm && renice -n 19 -p \${task##*/}; done
snapshot busy
echo crash >&3; cat <&4 > /dev/null; wait`;

export async function runEmulated(folder, { major, flags, machine }) {
  const root = join(folder, 'root');
  const out = join(folder, 'out');
  if (existsSync(join(out, 'console.txt'))) return out;
  mkdirSync(join(root, 'cases'), { recursive: true });
  cpSync(CASES, join(root, 'cases'), {
    recursive: true,
    filter: (path) => path === CASES || /\/(Emulated|DeepNativeCrash)[^/]*\.class$/.test(path),
  });
  for (const name of ['dist', 'package.json'])
    cpSync(join(ROOT, name), join(root, 'node/coldspot', name), { recursive: true });
  const headers = ['include', 'include/linux'].map((name) => `-I${join(jdks[0].home, name)}`);
  const options = ['-shared', '-fPIC', '-O2', '-g', '-mbranch-protection=standard', '-pthread', ...headers];
  execFileSync('aarch64-linux-gnu-gcc', [
    ...options,
    join(ROOT, 'test/cases/incidents.c'),
    '-o',
    join(root, 'cases/libincidents.so'),
  ]);
  const { needsDrivers, ...rest } = MACHINES[machine];
  if (needsDrivers) execFileSync('cpio', ['--quiet', '-id', '-F', join(KIT, 'root.cpio'), 'drivers/*'], { cwd: root });
  const log = await emulate(folder, script(major, flags), {
    ...rest,
    archives: [`jdk-${major}.cpio`, 'node.cpio'],
    seconds: 900,
  });
  writeFileSync(join(out, 'console.txt'), log);
  return out;
}

export const MACHINE_NAMES = Object.keys(MACHINES);
