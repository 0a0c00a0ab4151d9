// The library's views of threads, frames and local variables.

import type { ImageThread } from '../analysis/image-threads.js';
import { type Activity, activityOf } from '../analysis/threads/input-output.js';
import type { Stall } from '../analysis/vm/threads/stalls.js';
import type { Address } from '../base/address.js';
import { typeName } from '../formats/classfile/class-names.js';
import type { Local } from '../hotspot/threads/frames/locals.js';
import type { ThreadState, Wait } from '../java/threads.js';
import { frameLocals, frameModel, type ImageEntry, mixedEntriesOf } from '../model/frames.js';
import type { Reading } from '../model/reading.js';
import { ThreadModel } from '../model/threads.js';
import type { FieldValue } from './field-proxy.js';
import { javaObject, primitiveValue, referenceValue } from './java-object.js';
import { viewsOf } from './strict-view.js';
import type { JavaObject } from './views.js';

export interface LocalView {
  readonly name: string;
  readonly type: string;
  /**
   * In the same form as a field's value. Undefined if it is missing, or if the compiler replaced the object by its fields.
   */
  readonly value?: FieldValue;
  /** Why it has no value. */
  readonly missing?: string;
  /** The fields of an object that the compiler never allocated (scalar replacement). */
  readonly fields?: readonly LocalView[];
}

export interface FrameView {
  /** A Java frame of a heap dump is `java`, since that does not say how it was running. */
  readonly kind: 'interpreted' | 'compiled' | 'inlined' | 'native' | 'java' | 'machine' | 'gap';
  readonly class?: string;
  readonly method?: string;
  readonly file?: string;
  readonly line?: number;
  /** The objects that it has locked. Null for one that cannot be read. */
  readonly locks: readonly (JavaObject | null)[];
  /** For a gap in the stack: what is unknown. */
  readonly gap?: string;
  /** `this`, the arguments and the locals of a Java frame. A heap dump has only the objects among them, with no names. */
  readonly locals?: readonly LocalView[];
  readonly pc?: Address;
  readonly function?: string;
  readonly library?: string;
  /** Set for a function of C or C++ that was inlined into the next frame's. */
  readonly isInlined?: boolean;
  /** Set if the frame was found without unwind tables, and may be wrong. */
  readonly isGuessed?: boolean;
}

export interface ThreadView {
  readonly name: string;
  readonly id: number | undefined;
  /** The kernel's id, which `top -H` shows. Undefined in a heap dump, and for a virtual thread that is not mounted. */
  readonly nativeId: number | undefined;
  readonly state: ThreadState | 'UNKNOWN';
  /** Whether a RUNNABLE thread runs Java code, waits for I/O, or is in another native method. */
  readonly activity: Activity | undefined;
  readonly isDaemon: boolean | undefined;
  readonly isVirtual: boolean;
  /** Its CPU time since it started. Undefined for a virtual thread, and if the image does not have it. */
  readonly cpuMs: number | undefined;
  /** Its share of one core, in the second before a snapshot. */
  readonly cpuPercent: number | undefined;
  /** Its java.lang.Thread. */
  readonly object: JavaObject | null;
  /** Innermost first. */
  readonly frames: readonly FrameView[];
  /** The same, with the frames of C, C++ and the VM among them. */
  readonly mixedFrames: readonly FrameView[];
  /** The monitor or lock that it waits for. */
  readonly blocker: JavaObject | null;
  /** The thread that holds the blocker. */
  readonly blockedBy: ThreadView | undefined;
  readonly waitsFor: (Omit<Wait, 'holders'> & { readonly holders: readonly ThreadView[] }) | undefined;
  /** Set if the whole VM waits for this thread: to reach a safepoint, or to leave a critical region. */
  readonly stalls: Stall['kind'] | undefined;
}

const asLocal = viewsOf<LocalView>('a variable', { value: true, missing: true, fields: true });
const asFrame = viewsOf<FrameView>('a frame', {
  class: true,
  method: true,
  file: true,
  line: true,
  gap: true,
  locals: true,
  pc: true,
  function: true,
  library: true,
  isInlined: true,
  isGuessed: true,
});
const asThread = viewsOf<ThreadView>('a thread', {});

function localView(reading: Reading, { name, signature, value }: Local): LocalView {
  const type = typeName(signature);
  if (value.kind === 'primitive') return { name, type, value: primitiveValue(value.value, signature) };
  if (value.kind === 'reference') return { name, type, value: referenceValue(reading, value.address) };
  if (value.kind !== 'scalar-replaced')
    return { name, type, missing: value.kind === 'unknown' ? value.reason : value.kind };
  const fields = value.fields?.map((field) => asLocal(localView(reading, field)));
  return { name, type: value.type.name, fields, missing: 'scalar-replaced' };
}

export interface ThreadViews {
  readonly java: readonly ThreadView[];
  readonly others: readonly ThreadView[];
}

export function threadViews(reading: Reading): ThreadViews {
  const { image, task, objects } = reading;
  const model = new ThreadModel(image, task);
  const known = (some: readonly ImageThread[]): ThreadView[] => some.flatMap((thread) => views.get(thread) ?? []);
  const views = new Map<ImageThread | undefined, ThreadView>();
  const objectAt = (address: Address = 0): JavaObject | null =>
    address === 0 ? null : javaObject(reading, address, objects.classOf(address));
  const frameView = (entry: ImageEntry): FrameView => {
    const frame = frameModel(entry);
    if (frame.kind === 'gap') return { ...frame, locks: [] };
    if (frame.kind === 'machine') {
      const { kind, pc, library, file, line, isInlined, isGuessed } = frame;
      return { kind, pc, function: frame.function, library, file, line, isInlined, isGuessed, locks: [] };
    }
    const { kind, method, file, line, locks } = frame;
    return {
      kind,
      class: frame.class,
      method,
      file,
      line,
      locks: locks.map((monitor) => objectAt(monitor)),
      get locals() {
        return reading.read('the locals', () =>
          frameLocals(image, frame.frame, task).map((local) => asLocal(localView(reading, local))),
        );
      },
    };
  };
  for (const thread of model.all) {
    const { name, facts, isVirtual } = thread;
    const read = <T>(step: () => T): T => reading.read(`the thread "${name}"`, step);
    const { cpuMs, cpuPercent } = model.cpuOf(thread) ?? {};
    views.set(
      thread,
      asThread({
        name,
        id: facts && Number(facts.id),
        get nativeId() {
          return read(() => thread.platform?.tid ?? thread.nativeId);
        },
        state: facts?.state ?? 'UNKNOWN',
        get activity() {
          return read(() => activityOf(thread));
        },
        isDaemon: facts?.isDaemon,
        isVirtual,
        cpuMs,
        cpuPercent,
        get object() {
          return read(() => objectAt(thread.object));
        },
        get frames() {
          return read(() => thread.stack.map(frameView).map(asFrame));
        },
        get mixedFrames() {
          return read(() => mixedEntriesOf(image, thread, task).map(frameView).map(asFrame));
        },
        get waitsFor() {
          const wait = model.waits.get(thread);
          return wait && { ...wait, holders: known(wait.holders) };
        },
        stalls: model.stallOf(thread),
        get blocker() {
          return read(() => objectAt(thread.awaited?.object));
        },
        get blockedBy() {
          return views.get(model.blockedBy(thread));
        },
      }),
    );
  }
  return { java: known(model.java), others: known(model.others) };
}
