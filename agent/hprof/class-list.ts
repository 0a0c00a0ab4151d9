// Numbers the classes of a dump, from their names alone, so that the records of objects can be parsed.

import { hex, WORD } from '../base/address.js';
import { LIMITS } from '../base/errors.js';
import { comparableName } from '../formats/classfile/class-names.js';
import type { Cursor } from '../formats/hprof/cursor.js';
import type { Names } from '../formats/hprof/directory.js';
import { readString } from '../formats/hprof/heap-records.js';
import type { RecordFormat } from '../formats/hprof/object-records.js';
import { DUMP, TYPE_CODES } from '../formats/hprof/records.js';
import { FILLER_ARRAYS } from './layout.js';

/** Plain data. A class's index in these lists is its id as a JavaClass. */
export interface ClassList {
  readonly format: RecordFormat;
  /** As the VM spells them. */
  readonly names: readonly string[];
  /** The array classes come first, and there are this many. */
  readonly arrayCount: number;
  /** The alignment of objects, which those of the classes' mirrors give away. */
  readonly alignment: number;
  /** How many classes have a name whose string is not in the file. */
  readonly unnamed: number;
}

export const MIRROR_CLASS = 'java/lang/Class';
/** The largest value of -XX:ObjectAlignmentInBytes. */
const LARGEST_ALIGNMENT = 256;
/** With fewer classes, all their ids could be multiples of more than the alignment by chance. */
const ENOUGH_CLASSES = 32;

/** The hprof agent writes names as source code does: `java.lang.String[]`. */
const internalNameOf = (name: string): string =>
  (name.endsWith('[]') ? comparableName(name) : name).replaceAll('.', '/');

function tagOf(name: string): number {
  if (FILLER_ARRAYS.includes(name) || /^\[[ZCFDBSIJ]$/.test(name)) return DUMP.primitiveArray;
  return name.startsWith('[') ? DUMP.objectArray : DUMP.instance;
}

/** The largest power of two, from 1, that nearly all the ids are multiples of. A few may be damaged. */
function commonAlignment(ids: readonly number[]): number {
  let alignment = 1;
  while (alignment < LARGEST_ALIGNMENT && ids.filter((id) => id % (2 * alignment) === 0).length >= 0.9 * ids.length)
    alignment *= 2;
  return alignment;
}

const placeholderFor = (id: number): string => `unnamed-class-${hex(id)}`;

/**
 * `nameless` has further classes, each with whether it is an array class. `areIdsSerial` says that the ids are no addresses, even
 * if those of the classes look like some.
 */
export function listClasses(
  cursor: Cursor,
  names: Names,
  nameless: ReadonlyMap<number, boolean>,
  areIdsSerial: boolean,
): ClassList {
  let unnamed = 0;
  const classes = [...names.classNames].map(([id, nameId]) => {
    const name = readString(cursor, names, nameId);
    if (!name) unnamed++;
    return { id, name: name ? internalNameOf(name) : placeholderFor(id) };
  });
  for (const [id, isArray] of nameless)
    classes.push({ id, name: isArray ? `[L${placeholderFor(id)};` : placeholderFor(id) });
  const ids = classes.map(({ id }) => id).sort((a, b) => a - b);
  const alignment = commonAlignment(ids);
  const scale = areIdsSerial || alignment < WORD ? WORD : 1;
  const known = new Set(classes.map(({ name }) => name));
  for (const name of [MIRROR_CLASS, ...Object.keys(TYPE_CODES).map((signature) => `[${signature}`)])
    if (!known.has(name)) classes.push({ id: 0, name });
  const arrays = classes.filter(({ name }) => tagOf(name) !== DUMP.instance);
  const ordered = [...arrays, ...classes.filter(({ name }) => tagOf(name) === DUMP.instance)];
  const primitiveClasses = new Int32Array(256).fill(-1);
  for (const [signature, code] of Object.entries(TYPE_CODES))
    primitiveClasses[code] = ordered.findIndex(({ name }) => name === `[${signature}`);
  // The mirrors are in the heap, so no object is further from them than the largest heap is long.
  const middle = scale * (ids[ids.length >> 1] ?? 0);
  const reach = LIMITS['heap bytes'] / 2;
  return {
    format: {
      idSize: cursor.idSize,
      scale,
      addresses: { start: Math.max(WORD, middle - reach), end: middle + reach },
      classIds: Float64Array.from(ordered, ({ id }) => id),
      classTags: Uint8Array.from(ordered, ({ name }) => tagOf(name)),
      primitiveClasses,
    },
    names: ordered.map(({ name }) => name),
    arrayCount: arrays.length,
    alignment: scale === 1 && ids.length >= ENOUGH_CLASSES ? alignment : WORD,
    unnamed,
  };
}
