import { setTimeout } from 'node:timers/promises';
import { json } from './cli.ts';
import { withJvm } from './jvm.ts';

/** A core can fall inside a collection or between two. This takes cores until one is of the wanted kind, and checks that one. */
export async function withCoreWhere({ jdk, flags, steps, isCollecting, command = 'histo' }, check) {
  for (let taken = 0; taken < 12; taken++) {
    const isChecked = await withJvm(jdk, flags, async (jvm) => {
      await jvm.run(...steps);
      await setTimeout(300);
      const core = await jvm.core();
      const { problems } = await json(command, core);
      const isWanted = problems.some(({ kind }) => kind === 'in-collection') === isCollecting;
      if (isWanted) await check(core);
      return isWanted;
    });
    if (isChecked) return;
  }
  throw new Error(`No core was taken ${isCollecting ? 'in' : 'outside'} a collection.`);
}
