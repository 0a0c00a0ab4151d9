import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { ask } from './cli.ts';

/** With debug information gdb adds frames for inlining and tail calls, which were never on the stack. */
const LIST_PCS = `
for thread in gdb.selected_inferior().threads():
    thread.switch()
    pcs = []
    try:
        frame = gdb.newest_frame()
        while frame and len(pcs) < 200:
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME): pcs.append(frame.pc())
            frame = frame.older()
    except gdb.error: pass
    print("PCS", thread.ptid[1], *pcs)`;

/** By thread id, the pcs that gdb finds. */
function gdbStacks(jdk, image) {
  const options = [
    '-batch',
    '-nx',
    '-iex',
    'set backtrace past-main on',
    '-ex',
    `python exec(${JSON.stringify(LIST_PCS)})`,
  ];
  const text = execFileSync('gdb', [...options, jdk.tool('java'), image], {
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: 1 << 28,
  });
  const lines = [...text.matchAll(/^PCS (.*)/gm)].map(([, numbers]) => numbers.split(' ').map(Number));
  return new Map(lines.map(([tid, ...pcs]) => [tid, pcs]));
}

/** Every thread's machine frames above its first Java frame are gdb's, and it loses none of its Java frames. */
export async function expectFramesAsGdb(jdk, core) {
  const expected = gdbStacks(jdk, core);
  const { rows } = await ask('threads', core, '--mixed');
  const plain = new Map((await ask('threads', core)).rows.map(({ object, frames }) => [object, frames]));
  expect(new Set(rows.flatMap(({ nativeId }) => nativeId ?? []))).toEqual(new Set(expected.keys()));
  for (const { name, nativeId, object, frames, carries, java } of rows) {
    if (java !== false)
      expect(
        frames.filter(({ kind }) => kind !== 'machine'),
        name,
      ).toEqual(plain.get(object));
    if (carries || nativeId === null) continue;
    const end = frames.findIndex(({ kind, library }) => kind !== 'machine' || library === null);
    const ours = frames.slice(0, end < 0 ? undefined : end).flatMap(({ pc, inlined }) => (inlined ? [] : Number(pc)));
    expect(ours, name).toEqual(expected.get(nativeId).slice(0, end < 0 ? undefined : ours.length));
  }
  return rows;
}
