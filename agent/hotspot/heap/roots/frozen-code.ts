// Finds what the code of unmounted virtual threads keeps alive.

import type { Address } from '../../../base/address.js';
import type { Root } from '../../../java/roots.js';
import type { JavaMethod } from '../../classes/methods/java-method.js';
import type { CodeBlob } from '../../code/code-cache.js';
import { embeddedObjects } from '../../oops/embedded-objects.js';
import type { FrameReader } from '../../threads/frames/frame-reader.js';
import type { StackChunk } from '../../threads/frames/layout.js';
import { visitFrames } from '../../threads/frames/stack-chunks.js';

/**
 * What the code of frozen frames keeps alive: an interpreted method its class, and an nmethod all that it names. These are
 * roots for as long as some chunk that runs the code is live. As edges, they would be repeated for each of a million chunks.
 */
export class FrozenCode {
  private readonly seen = new Set<JavaMethod | CodeBlob>();

  constructor(private readonly reader: FrameReader) {}

  /** Leaves out the code that an earlier chunk had too. */
  rootsOf(chunk: StackChunk): Root[] {
    const { reader, seen } = this;
    const held: Address[] = [];
    visitFrames(reader, chunk, (frame) => {
      const code = reader.isInterpreted(frame.pc) ? reader.instructionOf(frame).method : reader.framedBlobAt(frame.pc);
      if (seen.has(code)) return;
      seen.add(code);
      if ('holder' in code) held.push(code.holder?.mirror ?? 0);
      else if (code.isMethod) held.push(...embeddedObjects(reader.objects, code));
    });
    return held.map((object) => ({ object, kind: 'running code', store: 'an unmounted virtual thread' }));
  }
}
