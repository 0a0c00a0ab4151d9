import { json } from './cli.ts';

/** What is wrong with the answers about an image of test/cases/Busy.java, and why any are partial. */
export async function checkBusyImage(image) {
  const [verify, histo, live, threads] = [
    await json('verify', image),
    await json('histo', image),
    await json('histo', image, '--live'),
    await json('threads', image),
  ];
  const answers = [verify, histo, live, threads];
  const problems = answers.flatMap((answer) => answer.problems ?? [{ kind: 'refused', message: answer.err }]);
  const faults = [
    ...verify.rows.filter(({ severity }) => severity === 'violation').map((row) => `violation: ${JSON.stringify(row)}`),
    ...problems.filter(({ kind }) => !/^(in-collection|bad-header)$/.test(kind)).map(({ message }) => message),
  ];
  const anchors = live.rows.find((row) => row.class === 'Busy$Anchor')?.instances;
  if (anchors !== 10_000) faults.push(`${anchors} anchors`);
  for (const { name, virtual, frames } of threads.rows) {
    const loops = frames.filter((frame) => frame.class === 'Busy' && frame.method === 'loop').length;
    const isSwitching = frames.some(({ gap }) => gap?.includes('between the stack and the heap'));
    const trace = frames.map((frame) => frame.gap ?? frame.method).join(' < ');
    // Running compiled code hides what is inlined into it, but never the thread's first frame.
    const first = frames.at(-1)?.method;
    if (name.startsWith('busy-') && first !== 'run') faults.push(`lost the stack of ${name}: ${trace}`);
    if (virtual && !isSwitching && (loops > 1 || first !== 'enter'))
      faults.push(`wrong frames of a virtual thread: ${trace}`);
    if (name.startsWith('ForkJoinPool') && frames.some((frame) => frame.method === 'enter' || frame.class === 'Busy'))
      faults.push(`a carrier has a virtual thread's frames: ${trace}`);
  }
  return { faults: [...new Set(faults)], partial: [...new Map(problems.map(({ kind, message }) => [kind, message]))] };
}
