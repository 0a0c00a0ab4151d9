import { execFileSync } from 'node:child_process';

/** Once C2 has compiled them, javac and javap of JDK 10 at times die of a ConcurrentModificationException, with one thread. */
export const WITHOUT_C2 = '-J-XX:TieredStopAtLevel=1';

export const javap = (jdk, ...words) =>
  execFileSync(
    jdk.tool('javap'),
    [WITHOUT_C2, '-J-Dfile.encoding=UTF-8', '-J-Dstdout.encoding=UTF-8', '-p', ...words],
    {
      encoding: 'utf8',
      maxBuffer: 1 << 30,
    },
  );

/** For each class of a `javap -c`, its members' code, in a fixed order and without the pool's numbers. */
export function codeByClass(text) {
  const classes = text
    .replace(/^Compiled from .*\n/gm, '')
    .split(/^}\n/m)
    .filter(Boolean);
  return classes.map((each) => {
    const [head, ...members] = each.replace(/#\d+(, +\d+)? +/g, '').split(/\n+(?= {2}\S)/);
    return [head.trim(), ...members.map((member) => member.trim()).sort()];
  });
}
