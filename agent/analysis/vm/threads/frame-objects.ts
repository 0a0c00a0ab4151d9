// The objects that one frame of a core holds.

import type { Address } from '../../../base/address.js';
import { stackRoots } from '../../../hotspot/heap/roots/stack-roots.js';
import type { OopReader } from '../../../hotspot/oops/oop-reader.js';
import { FrameReader, type JavaFrame } from '../../../hotspot/threads/frames/frame-reader.js';
import { visitReferences } from '../../../hotspot/threads/frames/frame-references.js';
import { type Local, localsOf } from '../../../hotspot/threads/frames/locals.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';

function referencesAmong({ value }: Local): Address[] {
  if (value.kind === 'scalar-replaced') return value.fields?.flatMap(referencesAmong) ?? [];
  return value.kind === 'reference' ? [value.address] : [];
}

/** Nothing records what running compiled code holds, so there each register and word that points at an object counts. */
export function frameObjects(objects: OopReader, { platform }: ThreadInfo, frame: JavaFrame): Address[] {
  const reader = FrameReader.of(objects);
  const found = [...frame.monitors, ...localsOf(reader, frame).flatMap(referencesAmong)];
  // Inlined frames share the operands and temporaries of the frame that they are in.
  if (frame.kind !== 'inlined' && !frame.machine.isRunning)
    visitReferences(reader, frame.machine, (object) => found.push(object));
  if (frame.machine.isRunning && platform)
    for (const { object, slot = 0 } of stackRoots(objects, platform)) if (slot < frame.end) found.push(object);
  return [...new Set(found)].filter((object) => object !== 0 && objects.plausibleClass(object));
}
