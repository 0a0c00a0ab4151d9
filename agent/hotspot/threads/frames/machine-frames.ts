// Unwinds the frames of C and C++ code that lie between a thread's Java frames.

import { type Address, contains } from '../../../base/address.js';
import { forHint, ImageError, probe } from '../../../base/errors.js';
import type { SourcePlace } from '../../../formats/dwarf/debug-info.js';
import type { Frame, RegisterState } from '../../../process/registers.js';
import {
  type CodePlace,
  innermostFrame,
  type NativeFrame,
  placeInLibrary,
} from '../../../process/unwind/native-frame.js';
import { Unwinder } from '../../../process/unwind/unwinder.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { type CodeBlob, codeBlobAt, interpreterCode } from '../../code/code-cache.js';
import { stubAt } from '../../code/layout.js';
import type { StackEntry } from './frame-reader.js';

/** A frame of C, C++ or one of the VM's stubs. */
export interface MachineEntry {
  readonly native: NativeFrame;
  readonly place: CodePlace;
  /** These two are set only in a stack that has been given its source lines. */
  readonly source?: SourcePlace;
  readonly isInlined?: boolean;
}

export type MixedEntry = StackEntry | MachineEntry;
export const isMachine = (entry: MixedEntry): entry is MachineEntry => 'native' in entry;

const unwinderOf = resolver(({ image }) => new Unwinder(image));
const knownPlaces = resolver(() => new Map<Address, CodePlace>());

function placeOf(vm: Vm, frame: NativeFrame): CodePlace {
  const known = knownPlaces(vm).get(frame.pc);
  if (known && !frame.isInterrupted) return known;
  const blob = codeBlobAt(vm, frame.pc);
  const place = blob
    ? { function: forHint(() => stubAt(vm, frame.pc))?.name ?? blob.name }
    : (placeInLibrary(vm.image, frame) ?? {});
  if (!frame.isInterrupted) knownPlaces(vm).set(frame.pc, place);
  return place;
}

export interface MachineRun {
  readonly entries: MixedEntry[];
  /** Why it ends before Java code or the thread's first frame. The last entry is then a gap. */
  readonly failure?: ImageError;
}

/**
 * Unwinds from one machine frame outwards, until Java code is reached. `isAboveJava` says that the walk of the Java frames
 * has found some beyond this run.
 */
export function machineRun(vm: Vm, first: () => NativeFrame, isAboveJava: boolean): MachineRun {
  const entries: MixedEntry[] = [];
  let stub: CodeBlob | undefined;
  try {
    for (const native of unwinderOf(vm).framesFrom(first())) {
      stub = codeBlobAt(vm, native.pc);
      if (stub?.isMethod || contains(interpreterCode(vm), native.pc)) break;
      entries.push({ native, place: placeOf(vm, native) });
      // Only Java code calls the stubs that have frames of a known size.
      if (stub && stub.frameSize > 0) break;
    }
  } catch (failure) {
    if (!(failure instanceof ImageError)) throw failure;
    // Many stubs make no frame, so their caller cannot be found from here. That is no failure if the walk of the Java
    // frames has found it.
    if (stub && isAboveJava) return { entries };
    return { entries: [...entries, { gap: `the machine frames end early: ${failure.message}` }], failure };
  }
  return { entries };
}

export function firstFrameOf(registers: RegisterState): NativeFrame {
  if (registers.pc !== 0 || registers.sp !== 0) return innermostFrame(registers);
  throw new ImageError('not-dumped', 'the image has no registers for this thread');
}

/** The stub through which native code called Java, and that code. Each such stub has a frame pointer. */
export function runFromEntry(vm: Vm, { pc, sp, fp }: Frame, isAboveJava: boolean): MachineRun {
  const native = { pc, sp, fp, registers: [] };
  const callers = machineRun(vm, () => unwinderOf(vm).callerByRecord(fp), isAboveJava);
  return { ...callers, entries: [{ native, place: placeOf(vm, native) }, ...callers.entries] };
}

/** The ucontext of the oldest signal whose handler these registers are in. What it interrupted may be Java code. */
export function oldestSignalContext(vm: Vm, registers: RegisterState): Address | undefined {
  let context: Address | undefined;
  probe(() => {
    for (const frame of unwinderOf(vm).framesFrom(firstFrameOf(registers))) {
      context = frame.signalContext ?? context;
      if (codeBlobAt(vm, frame.pc)) break;
    }
  });
  return context;
}
