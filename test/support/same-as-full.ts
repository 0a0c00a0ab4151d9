import { expect } from 'vitest';
import { ask, json } from './cli.ts';
import { everyQuery } from './every-query.ts';
import { residentBytes, withJvm } from './jvm.ts';

/** Snapshots one moment of a mostly empty heap with and without --full, and compares every query. */
export const expectSameAsFull = ({ jdk, flags }) =>
  withJvm(jdk, [...flags, '-Xms300m', '-Xmx300m'], async (jvm) => {
    const [lean, full] = ['lean', 'full'].map((name) => jvm.path(name));
    await jvm.run('populate', 'threads', 'ballast 30', 'release', 'gc', 'dirty');
    jvm.child.kill('SIGSTOP');
    await jvm.untilStopped();
    const resident = residentBytes(jvm.pid);
    await ask('snapshot', jvm.pid, '-o', lean);
    await ask('snapshot', jvm.pid, '-o', full, '--full');
    expect(residentBytes(jvm.pid)).toBeLessThan(1.01 * resident);
    for (const [name, ...rest] of await everyQuery(full)) {
      const [ours, expected] = [await json(name, lean, ...rest), await json(name, full, ...rest)];
      // The clock goes on while the JVM is stopped.
      for (const key of ['takenAt', 'uptimeSeconds'])
        if (ours.summary?.[key]) ours.summary[key] = expected.summary[key];
      for (const row of ours.rows ?? []) if (row.next) row.next = row.next.replace(lean, full);
      expect(ours, name).toEqual(expected);
    }
  });
