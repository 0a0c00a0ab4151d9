// One open heap dump. Every reader in this folder takes it as its first argument, as those of HotSpot take a Vm.

import { type Resolvable, resolveOnce } from '../base/resolver.js';
import type { Problem } from '../base/task.js';
import { Cursor, type DumpBytes } from '../formats/hprof/cursor.js';
import type { Directory } from '../formats/hprof/directory.js';
import { readString } from '../formats/hprof/heap-records.js';
import type { ImageFile } from '../io/image-file.js';
import type { IndexStore } from '../io/index-store.js';
import type { ClassList } from './class-list.js';
import type { Survey } from './survey.js';

/** The int[] that are taken for the collector's fillers. */
export interface Fillers {
  /** In order. */
  readonly addresses: Float64Array;
  readonly bytes: number;
  /** False if they were not looked for, and so count as int[]. */
  readonly isKnown: boolean;
}

/** The file that a dump is in, as the thread that opened it has it. */
export interface DumpOrigin {
  /** As the user gave it. */
  readonly path: string;
  /** Which of the file's dumps this is, from 1, and how many there are. */
  readonly number: number;
  readonly count: number;
  /** In words, such as "gzip members, read in place". */
  readonly storage: string;
  /** Absent for a file that is read through the `fs` option. */
  readonly file?: ImageFile;
  readonly indexStore?: IndexStore;
  close(): void;
}

export class Dump implements Resolvable {
  readonly resolved = new Map<object, unknown>();
  /** What makes every answer from it partial. It is complete once the dump is open. */
  problems: readonly Problem[] = [];
  fillers: Fillers = { addresses: new Float64Array(0), bytes: 0, isKnown: false };
  /** Set if the answers are for somebody who may not see the application's data. */
  hidesContents = false;
  /** For any single read. Nothing may rely on where it was left. */
  readonly cursor: Cursor;
  private readonly stringCursor: Cursor;
  private readonly strings = new Map<number, string | undefined>();

  constructor(
    readonly bytes: DumpBytes,
    readonly directory: Directory,
    readonly classList: ClassList,
    readonly survey: Survey,
    readonly origin: DumpOrigin,
  ) {
    this.cursor = new Cursor(bytes, directory.header.idSize);
    this.stringCursor = new Cursor(bytes, directory.header.idSize);
  }

  /** The string with an id. Undefined if the file has none. */
  text(id: number): string | undefined {
    if (!this.strings.has(id)) this.strings.set(id, readString(this.stringCursor, this.directory.names, id));
    return this.strings.get(id);
  }

  close(): void {
    this.origin.close();
  }
}

/** Makes a function compute once for each dump: see `resolveOnce`. */
export const dumpResolver: <T>(resolve: (dump: Dump) => T) => (dump: Dump) => T = resolveOnce;
