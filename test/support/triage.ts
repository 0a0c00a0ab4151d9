import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { json, rowsBy } from './cli.ts';
import { PROGRAM } from './jdks.ts';

/** Runs a command line as a person would, by pasting it into a shell. */
export const pasted = (line, options = {}) =>
  spawnSync('bash', ['-c', `coldspot() { "$NODE" "$PROGRAM" "$@"; }; ${line}`], {
    encoding: 'utf8',
    maxBuffer: 1 << 28,
    env: { ...process.env, NODE: process.execPath, PROGRAM },
    ...options,
  });

/** The first finding is this, and its command shows that. The answer is whole, but for problems of these kinds. */
export async function expectCause(images, kind, finding, evidence, problemKinds = []) {
  const { rows, problems } = await json('triage', ...[images].flat());
  expect([...new Set(problems.map((problem) => problem.kind))].sort(), JSON.stringify(problems)).toEqual(problemKinds);
  expect(rows[0], JSON.stringify(rows)).toMatchObject({ kind, finding: expect.stringMatching(finding) });
  expect(rows[0].severity).not.toBe('low');
  const shown = pasted(rows[0].next);
  expect(shown.stdout).toMatch(evidence);
  // verify says with 1 that it found something.
  expect(shown.status, shown.stderr).toBe(kind === 'corruption' ? 1 : 0);
  return rows;
}

export async function snapshotOfCase(jvm, name = 'image') {
  await json('snapshot', jvm.pid, '-o', jvm.path(name), '--force');
  return jvm.path(name);
}

const withoutFigures = (line) =>
  line
    .replace(/0x[\da-f]+|\d[\d,.]*/g, '#')
    .replace(/\s+/g, ' ')
    .trim();

/** Each "$ coldspot" of a page prints, among others, the lines that follow it there. */
export function expectTranscript(page, cwd) {
  const steps = [...page.matchAll(/^\$ (coldspot .*)\n((?:(?!\$ |```).*\n)+)/gm)];
  expect(steps.length).toBeGreaterThan(0);
  for (const [, command, shown] of steps) {
    const { status, stdout, stderr } = pasted(command, { cwd });
    expect([status, stderr], command).toEqual([0, '']);
    const printed = stdout.split('\n').map(withoutFigures);
    for (const line of shown.trimEnd().split('\n')) expect(printed, command).toContain(withoutFigures(line));
  }
}

/** A snapshot with the two samples of the threads' CPU. */
export async function sampledSnapshot(jvm, name = 'image') {
  await json('snapshot', jvm.pid, '-o', jvm.path(name), '--force', '--sample', 1);
  return jvm.path(name);
}

/** The findings of a snapshot of this JVM, by their kinds. */
export const findingsIn = async (jvm) => rowsBy((await json('triage', await sampledSnapshot(jvm))).rows, 'kind');
