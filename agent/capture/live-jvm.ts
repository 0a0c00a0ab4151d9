// Reads a running JVM's own structures, to decide what to copy and whether this is a good moment.

import * as fs from 'node:fs';
import { type Address, WORD } from '../base/address.js';
import { badInput, probe } from '../base/errors.js';
import { subtract } from '../base/ranges.js';
import type { Selection } from '../export/snapshot/selection.js';
import { fileSelection } from '../export/snapshot/selection.js';
import { collectedHeap, fullCollectionsAddress, pauseFlagAddress } from '../hotspot/gc/layout.js';
import { attach } from '../hotspot/runtime/attach.js';
import { readBytes, wordAt } from '../io/byte-source.js';
import type { CoreFile } from '../process/core-file.js';
import type { FileLocations } from '../process/file-search.js';
import { Image } from '../process/image.js';
import { isLibjvm, type Vm } from '../typedb/vm.js';
import { heapArea, usedHeap } from './heap-ranges.js';
import { type Choice, type Piece, planPieces } from './pieces.js';
import type { ProcessMapping } from './process/live-memory.js';
import type { LiveProcess } from './process/live-process.js';

/** The JVM at one moment. Each page is read from the process when it is first needed, and then stays as it was. */
export interface View {
  readonly vm: Vm;
  readonly mappings: readonly ProcessMapping[];
}

/** A running JVM, and what is learnt about it before any pause. */
export class LiveJvm {
  readonly select: Selection;
  /** As it was when it was opened. That tells its flags, and where its structures are. */
  readonly first: Vm;
  private readonly locations: FileLocations;
  private readonly pauseFlag: Address;
  private readonly collectionCount: Address;

  constructor(readonly target: LiveProcess) {
    const mappings = target.mappings();
    const libjvm = mappings.find(({ path }) => path && isLibjvm(path))?.path;
    if (!libjvm)
      throw badInput(
        `process ${target.pid} has no libjvm.so loaded, and was not touched; give the id of a HotSpot JVM`,
      );
    // A process in a container names its files relative to its own root. One under chroot names them as we would.
    const { root } = target;
    this.locations = { sysroot: fs.existsSync(`${root}${libjvm}`) ? root : undefined };
    this.first = this.open(target.asCore(mappings));
    this.pauseFlag = pauseFlagAddress(this.first);
    this.collectionCount = collectedHeap(this.first).addressOf('_total_collections');
    this.select = fileSelection(this.first);
  }

  get isInPause(): boolean {
    return this.read(this.pauseFlag, 1)[0] !== 0;
  }

  get collections(): number {
    return this.read(this.collectionCount, Uint32Array.BYTES_PER_ELEMENT).readUInt32LE();
  }

  get fullCollections(): number {
    return this.read(fullCollectionsAddress(this.first), Uint32Array.BYTES_PER_ELEMENT).readUInt32LE();
  }

  /** The word that is at this address now. */
  word(address: Address): number {
    return wordAt(this.read(address, WORD), 0);
  }

  open(core: CoreFile): Vm {
    return attach(new Image(core, fs, this.locations));
  }

  /** A fresh view. It opens no file, and so needs no closing. */
  view(): View {
    const mappings = this.target.mappings();
    return { mappings, vm: this.first.in(new Image(this.target.asCore(mappings), fs, this.locations)) };
  }

  /**
   * Decides which parts of the heap to leave out. If its spaces cannot be read, as on a JDK that is newer than we know, all
   * of it is copied.
   */
  choose({ vm, mappings }: View, isFull: boolean): Choice {
    const heap = probe(() => heapArea(vm, mappings)) ?? [];
    const used = isFull ? undefined : probe(() => usedHeap(vm, mappings));
    return { select: this.select, heap, unused: subtract(heap, used ?? heap) };
  }

  /** What a copy that began now would store. */
  plan(view: View, isFull: boolean): Piece[] {
    return planPieces(this.target.memory, view.mappings, this.choose(view, isFull));
  }

  close(): void {
    this.first.image.files.close();
  }

  private read(address: Address, length: number): Buffer {
    return readBytes(this.first.image.core.source, address, length);
  }
}
