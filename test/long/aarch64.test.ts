import { copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ask, rowsBy, scratchFolder, workloadStatics } from '../support/cli.ts';
import { emulate, KIT } from '../support/emulated.ts';
import { namesOf } from '../support/incidents.ts';
import { WORKLOAD_JAR } from '../support/jdks.ts';

const SCRIPT = `mkfifo ../in ../replies
/usr/lib/jvm/java-[1-9][0-9]-*/bin/java -XX:+UseSerialGC -Xbatch -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,Stacks::*' -XX:CompileCommand=dontinline,Stacks::rest -Xmx32m -cp /workload.jar Workload < ../in > ../replies &
exec 3> ../in 4< ../replies
for step in populate threads gc dirty; do echo $step >&3; read reply <&4; done
kill -ABRT $!; wait`;

// scripts/install-aarch64 makes the kit.
test.runIf(process.env.CI === 'true' || existsSync(`${KIT}/ready`))(
  'a core from a real arm64 kernel and JDK',
  { timeout: 400_000 },
  async () => {
    const folder = scratchFolder();
    mkdirSync(join(folder, 'root'));
    copyFileSync(WORKLOAD_JAR, join(folder, 'root/workload.jar'));
    await emulate(folder, SCRIPT);
    const core = join(folder, 'out/core');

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
