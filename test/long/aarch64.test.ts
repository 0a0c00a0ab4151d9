import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ask, rowsBy, scratchFolder, workloadStatics } from '../support/cli.ts';
import { namesOf } from '../support/incidents.ts';
import { WORKLOAD_JAR } from '../support/jdks.ts';

const KIT = join(homedir(), '.cache/coldspot-aarch64');

const INIT = `#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc none /proc; mount -t devtmpfs none /dev
for driver in virtio_ring virtio virtio_mmio virtio_blk; do insmod /drivers/$driver.ko*; done
cd /tmp; ulimit -c unlimited; mkfifo in out
/usr/lib/jvm/java-[1-9][0-9]-*/bin/java -XX:+UseSerialGC -Xbatch -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Stacks::*' -XX:CompileCommand=dontinline,Stacks::rest -Xmx32m -cp /workload.jar Workload < in > out &
exec 3> in 4< out
for step in populate threads gc dirty; do echo $step >&3; read reply <&4; done
kill -ABRT $!; wait
cat core > /dev/vda && echo copied; sync; poweroff -f
`;

// scripts/install-aarch64 makes the kit.
test.runIf(process.env.CI === 'true' || existsSync(`${KIT}/ready`))(
  'a core from a real arm64 kernel and JDK',
  { timeout: 400_000 },
  async () => {
    const folder = scratchFolder();
    const [core, initrd] = ['core', 'initrd'].map((name) => join(folder, name));
    writeFileSync(join(folder, 'init'), INIT, { mode: 0o755 });
    copyFileSync(WORKLOAD_JAR, join(folder, 'workload.jar'));
    const ours = execFileSync('cpio', ['--quiet', '-o', '-H', 'newc'], { cwd: folder, input: 'init\nworkload.jar\n' });
    writeFileSync(initrd, Buffer.concat([readFileSync(`${KIT}/root.cpio`), ours]));
    writeFileSync(core, '');
    truncateSync(core, 500 << 20);
    const machine = ['-M', 'virt', '-cpu', 'cortex-a72', '-m', '2048', '-nographic', '-nic', 'none', '-no-reboot'];
    const boot = ['-kernel', `${KIT}/vmlinuz`, '-initrd', initrd, '-append', 'quiet panic=-1'];
    const disk = ['-drive', `if=none,id=out,format=raw,file=${core}`, '-device', 'virtio-blk-device,drive=out'];
    const log = execFileSync('qemu-system-aarch64', [...machine, ...boot, ...disk], {
      encoding: 'utf8',
      timeout: 350_000,
      stdio: 'pipe',
    });

    expect(log).toContain('copied');
    expect((await ask('info', core)).summary).toMatchObject({ cpu: 'aarch64', collector: 'Serial' });
    expect((await ask('symbol', core, 'größe', 'java/lang/Object')).summary.found).toBe(2);
    expect(rowsBy((await ask('histo', core)).rows, 'class')).toMatchObject({
      Workload$Node: { instances: 10_000 },
      Workload$Young: { instances: 800 },
    });
    expect((await workloadStatics(core)).map.value).toBe('{"one"=1, "two"=2, "three"=3}');
    const threads = rowsBy((await ask('threads', core)).rows, 'name');
    for (const [name, kind] of [
      ['interpreted-sleeping', 'interpreted'],
      ['compiled-sleeping', 'compiled'],
    ]) {
      const frames = threads[name].frames.slice(1, 5);
      expect(frames.map(({ method }) => method)).toEqual(['rest', 'inner', 'middle', 'outer']);
      expect(frames.slice(2)).toMatchObject([{ locks: [{ how: 'locked', class: 'Stacks$Gate' }] }, { kind }]);
    }
    const mixed = rowsBy((await ask('threads', core, '--mixed', '--locals')).rows, 'name');
    for (const name of ['interpreted-sleeping', 'compiled-sleeping']) {
      expect(namesOf(mixed[name].frames).join(' ')).toMatch(
        /JVM_Sleep sleep rest inner middle outer .* StubRoutines.* libjvm\.so libc\.so\.6 libc\.so\.6$/,
      );
      expect(mixed[name].frames.flatMap(({ locals }) => locals ?? [])).toContainEqual(
        expect.objectContaining({ class: 'Stacks$Gate' }),
      );
    }
    expect(namesOf(mixed['VM Thread'].frames)).toContain('pthread_cond_timedwait');
    expect((await ask('verify', core)).summary.oldToYoung).toBeGreaterThanOrEqual(800);
  },
);
