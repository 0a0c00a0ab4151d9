import { readdirSync } from 'node:fs';
import { setPriority } from 'node:os';
import { expect } from 'vitest';
import { withCase } from './cases.ts';
import { json } from './cli.ts';

/** Copies test/cases/Busy.java while it runs. The large heap leaves time for that between collections. */
export const expectNoFalseAlarm = ({ jdk, flags }) =>
  withCase(jdk, [...flags, '-Xms600m', '-Xmx600m', '-Xint'], 'Busy', async (jvm) => {
    // Its many threads would take the processors from the copy.
    for (const tid of readdirSync(`/proc/${jvm.pid}/task`)) setPriority(Number(tid), 19);
    const image = jvm.path('image');
    const taken = await json('snapshot', jvm.pid, '-o', image, '--no-stop');
    jvm.child.kill('SIGKILL');
    expect(taken).toMatchObject({ status: 0, summary: { pauseMs: 0, totalPauseMs: 0 } });
    expect(await json('verify', image)).toMatchObject({ status: 3, summary: { violations: 0 } });
    const { rows, problems } = await json('histo', image, '--live');
    expect(rows.find((row) => row.class === 'Busy$Anchor').instances).toBe(10_000);
    expect(problems[0]).toMatchObject({ kind: 'not-paused', message: expect.stringContaining('may be missing') });
    const threads = await json('threads', image);
    expect(threads.rows.filter(({ name }) => name.startsWith('busy-'))).toHaveLength(7);
  });
