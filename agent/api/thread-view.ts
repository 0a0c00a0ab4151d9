import { blockers } from '../analysis/vm/threads/deadlocks.js';
import type { ThreadInfo } from '../analysis/vm/threads/thread-dump.js';
import { threadDump } from '../analysis/vm/threads/thread-dump.js';
import type { Address } from '../base/address.js';
import type { StackEntry } from '../hotspot/threads/frames/frame-reader.js';
import { isFrame } from '../hotspot/threads/frames/frame-reader.js';
import type { ThreadState } from '../hotspot/threads/thread-objects.js';
import type { JavaObject } from './java-object.js';
import { javaObject } from './java-object.js';
import type { Reading } from './reading.js';

export interface FrameView {
  readonly kind: 'interpreted' | 'compiled' | 'inlined' | 'native' | 'gap';
  readonly class?: string;
  readonly method?: string;
  readonly file?: string;
  readonly line?: number;
  /** The objects that it has locked. Null for one that cannot be read. */
  readonly locks: readonly (JavaObject | null)[];
  /** For a gap, what is unknown. */
  readonly gap?: string;
}

export interface ThreadView {
  readonly name: string;
  readonly id: number | undefined;
  readonly state: ThreadState | 'UNKNOWN';
  readonly isDaemon: boolean | undefined;
  readonly isVirtual: boolean;
  /** Its java.lang.Thread. */
  readonly object: JavaObject | null;
  /** Innermost first. */
  readonly frames: readonly FrameView[];
  /** The monitor or lock that it waits for. */
  readonly blocker: JavaObject | null;
  /** The thread that holds that. */
  readonly blockedBy: ThreadView | undefined;
}

export function threadViews(reading: Reading): ThreadView[] {
  const { vm, task, objects } = reading;
  const { threads } = threadDump(vm, task);
  const holders = blockers(objects, threads, task);
  const views = new Map<ThreadInfo | undefined, ThreadView>();
  const objectAt = (address: Address = 0): JavaObject | null =>
    address === 0 ? null : javaObject(reading, address, objects.classOf(address));
  const frameView = (entry: StackEntry): FrameView => {
    if (!isFrame(entry)) return { kind: 'gap', gap: entry.gap, locks: [] };
    const { method, line, kind, monitors } = entry;
    return {
      kind: method.isNative ? 'native' : kind,
      class: method.className,
      method: method.name,
      file: method.sourceFile,
      line,
      locks: monitors.map((monitor) => objectAt(monitor)),
    };
  };
  for (const thread of threads) {
    const { name, facts, isVirtual } = thread;
    const read = <T>(step: () => T): T => reading.read(`the thread "${name}"`, step);
    views.set(thread, {
      name,
      id: facts && Number(facts.id),
      state: facts?.state ?? 'UNKNOWN',
      isDaemon: facts?.isDaemon,
      isVirtual,
      get object() {
        return read(() => objectAt(thread.object));
      },
      get frames() {
        return read(() => thread.stack.map(frameView));
      },
      get blocker() {
        return read(() => objectAt(thread.awaited?.object));
      },
      get blockedBy() {
        return views.get(holders.get(thread));
      },
    });
  }
  return [...views.values()];
}
