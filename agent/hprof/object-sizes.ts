// Works out how the JVM laid its objects out, and checks that against the distances between their addresses.

import { alignUp, WORD } from '../base/address.js';
import { plural } from '../base/figures.js';
import type { Task } from '../base/task.js';
import type { FieldRecord } from '../formats/hprof/heap-records.js';
import type { TALLY } from '../formats/hprof/object-records.js';
import { OBJECT_TYPE, TYPE_WIDTHS } from '../formats/hprof/records.js';
import { type ObjectFormat, PRIMITIVE_WIDTHS } from '../java/object-reader.js';
import type { StatedClass, StatedClasses } from './class-records.js';
import type { Dump } from './dump.js';
import { CONTENDED_PADDING, type FieldShape, type Packing, type PackingRules, packInstance } from './field-packing.js';
import { FILLER_ARRAYS } from './layout.js';
import { tallyOf } from './survey.js';

export interface Geometry extends ObjectFormat {
  /** 4 in a 32-bit JVM. */
  readonly pointerSize: number;
  /** Where the elements of a byte[] start. Those of wider types start at the next multiple of their width. */
  readonly arrayBase: number;
}

/** The layout of a dump's objects, with how it is known. */
export interface ObjectSizes {
  readonly geometry: Geometry;
  readonly source: 'stated' | 'measured' | 'assumed';
  /** By class id. Each has the offsets of the class's own fields, in the order of their declaration. */
  readonly packings: readonly Packing[];
  /** By class id: the size of an instance, or of an array's header. */
  readonly baseSizes: Float64Array;
  /** How many instances end just where the next object starts, and of how many. */
  readonly touching: number;
  readonly instances: number;
  /** The classes whose size is taken from those distances, since the rules give another. */
  readonly measuredClasses: readonly string[];
}

const UNSAFE = ['jdk/internal/misc/Unsafe', 'sun/misc/Unsafe'];
/** A class is taken for larger than the rules make it only if so many of its instances, and such a share, agree on that. */
const AGREEMENT = { instances: 8, share: 0.9 } as const;
const MOST_NAMED = 3;
/** The objects of these classes have more than their fields. */
const VARYING = ['java/lang/Class', 'jdk/internal/vm/StackChunk'];

/** From JDK 7 on, Unsafe keeps the layout of arrays in static fields. They are 0 until it is initialized. */
function statedGeometry(classes: StatedClasses, alignment: number): Geometry | undefined {
  for (const unsafe of UNSAFE) {
    const [arrayBase = 0, referenceSize, pointerSize] = [
      'ARRAY_BYTE_BASE_OFFSET',
      'ARRAY_OBJECT_INDEX_SCALE',
      'ADDRESS_SIZE',
    ].map((name) => classes.staticNumber(unsafe, name));
    if (![12, 16, 20, 24].includes(arrayBase) || (referenceSize !== 4 && referenceSize !== 8)) continue;
    // The length follows the header. Before JDK 23, the elements after it started at a whole word.
    const arrayLengthOffset = Math.min(arrayBase - 4, 16);
    return { alignment, referenceSize, arrayLengthOffset, arrayBase, pointerSize: pointerSize === 4 ? 4 : WORD };
  }
  return undefined;
}

/** The layouts of JDK 5 and 6. The commonest is first. */
function possibleGeometries(idSize: number, alignment: number): Geometry[] {
  if (idSize === 4) return [{ alignment, referenceSize: 4, arrayLengthOffset: 8, arrayBase: 12, pointerSize: 4 }];
  return [
    { alignment, referenceSize: 4, arrayLengthOffset: 12, arrayBase: 16, pointerSize: WORD },
    { alignment, referenceSize: 8, arrayLengthOffset: 16, arrayBase: 24, pointerSize: WORD },
  ];
}

export const shapeOf = ({ type }: FieldRecord, { referenceSize }: ObjectFormat): FieldShape => ({
  width: type === OBJECT_TYPE ? referenceSize : TYPE_WIDTHS[type],
  isReference: type === OBJECT_TYPE,
});

export const inDeclarationOrder = <T>({ jdk }: StatedClasses, fields: readonly T[] = []): readonly T[] =>
  jdk.hasReversedFields ? fields.toReversed() : fields;

const rulesFor = ({ jdk }: StatedClasses, bootName: string, geometry: Geometry): PackingRules => ({
  ...jdk.packingRules(bootName),
  headerSize: geometry.arrayLengthOffset,
  referenceSize: geometry.referenceSize,
});

function packAll(classes: StatedClasses, geometry: Geometry): Packing[] {
  const { jdk } = classes;
  const packings: Packing[] = [];
  const injectedShape = (signature: string): FieldShape => ({
    width: PRIMITIVE_WIDTHS[signature] ?? (signature === 'P' ? geometry.pointerSize : geometry.referenceSize),
    isReference: signature === 'L',
  });
  for (const { id, internalName, record, superclass } of classes.fromTheTop) {
    // The VM injects fields, and heeds @Contended, only in the JDK's own classes.
    const bootName = record?.loader ? '' : internalName;
    const contention = jdk.contention(bootName);
    const injected = jdk.injectedFields(bootName);
    const parent = superclass && packings[superclass.id];
    // Most classes add no field.
    if (parent && !record?.fields.length && injected.length === 0 && !contention && !parent.isPadded) {
      packings[id] = parent;
      continue;
    }
    const declared = inDeclarationOrder(classes, record?.fields).map((field) => ({
      ...shapeOf(field, geometry),
      isContended: contention?.fields.includes(classes.nameOf(field)),
    }));
    const fields = [...declared, ...injected.map(injectedShape)];
    const rules = { ...rulesFor(classes, bootName, geometry), isContended: contention?.isContended };
    packings[id] = packInstance(fields, parent, rules);
  }
  return packings;
}

/** The bytes of the header and of the fields that the dump has. No layout makes an instance smaller. */
function leastSize(type: StatedClass, geometry: Geometry): number {
  let size = geometry.arrayLengthOffset;
  for (let each: StatedClass | undefined = type; each; each = each.superclass)
    for (const field of each.record?.fields ?? []) size += shapeOf(field, geometry).width;
  return size;
}

function elementWidth(internalName: string, { referenceSize }: ObjectFormat): number {
  if (FILLER_ARRAYS.includes(internalName)) return PRIMITIVE_WIDTHS.I;
  return PRIMITIVE_WIDTHS[internalName.slice(1)] ?? referenceSize;
}
export const elementShiftOf = (internalName: string, format: ObjectFormat): number =>
  Math.log2(elementWidth(internalName, format));

function sizesWith(dump: Dump, classes: StatedClasses, geometry: Geometry, source: ObjectSizes['source']): ObjectSizes {
  const { survey, classList } = dump;
  const packings = packAll(classes, geometry);
  const baseSizes = Float64Array.from(classes.byId, ({ id, internalName }) =>
    id < classList.arrayCount
      ? alignUp(geometry.arrayBase, elementWidth(internalName, geometry))
      : alignUp(packings[id].size, geometry.alignment),
  );
  let [touching, instances] = [0, 0];
  for (let id = classList.arrayCount; id < baseSizes.length; id++) {
    instances += tallyOf(survey, id, 'objects');
    if (tallyOf(survey, id, 'leastRoom') === baseSizes[id]) touching += tallyOf(survey, id, 'withLeastRoom');
  }
  return { geometry, source, packings, baseSizes, touching, instances, measuredClasses: [] };
}

/**
 * Corrects the sizes by the distances, for a JDK whose injected fields we do not know. Two objects cannot overlap, so a distance
 * that is too short is proof. One that is too long may have garbage in it that the dump leaves out, so that counts only where
 * nearly all other objects touch.
 */
function withMeasurements(
  { survey, classList }: Dump,
  classes: StatedClasses,
  sizes: ObjectSizes,
  task: Task,
): ObjectSizes {
  const { baseSizes, geometry } = sizes;
  const tally = ({ id }: StatedClass, figure: keyof typeof TALLY): number => tallyOf(survey, id, figure);
  const hasAgreement = (type: StatedClass): boolean =>
    tally(type, 'withLeastRoom') >= Math.max(AGREEMENT.instances, AGREEMENT.share * tally(type, 'objects'));
  const present = classes.byId.filter((type) => tally(type, 'objects') > 0);
  const common = present.filter(
    (type) => type.id >= classList.arrayCount && tally(type, 'objects') > AGREEMENT.instances,
  );
  const isDense =
    common.filter(hasAgreement).length >= AGREEMENT.share * common.length && common.length >= AGREEMENT.instances;
  const measuredClasses: string[] = [];
  const overlapping: string[] = [];
  for (const type of present) {
    const room = tally(type, 'leastRoom');
    const excess = room - baseSizes[type.id];
    const isArray = type.id < classList.arrayCount;
    if (excess < 0 && (isArray || room < leastSize(type, geometry))) overlapping.push(type.internalName);
    if (isArray || excess === 0 || room < leastSize(type, geometry) || VARYING.includes(type.internalName)) continue;
    // The VM injects nothing into the application's classes, but with -XX:-RestrictContended it pads them.
    const isExplained = type.record?.loader === 0 || Math.abs(excess - 2 * CONTENDED_PADDING) <= WORD;
    // CMS gives a smaller object the three words that a free chunk needs.
    const isLeastChunk = classes.jdk.mayHaveCms && room <= alignUp(3 * WORD, geometry.alignment);
    if (excess > 0 && (isLeastChunk || !(isDense && hasAgreement(type) && isExplained))) continue;
    baseSizes[type.id] = room;
    measuredClasses.push(type.internalName);
  }
  if (overlapping.length > 0) {
    const names = overlapping.slice(0, MOST_NAMED).join(', ');
    const message = `objects of ${plural(overlapping.length, 'kind')} (${names}) overlap their neighbours, so sizes may be wrong: the dump is damaged, or is not HotSpot's`;
    task.report({ kind: 'corrupt', message });
  }
  return { ...sizes, measuredClasses };
}

export function objectSizes(dump: Dump, classes: StatedClasses, task: Task): ObjectSizes {
  const { alignment, format } = dump.classList;
  const stated = statedGeometry(classes, alignment);
  const [best] = stated
    ? [sizesWith(dump, classes, stated, 'stated')]
    : possibleGeometries(format.idSize, alignment)
        .map((geometry) => sizesWith(dump, classes, geometry, 'measured'))
        .sort((a, b) => b.touching - a.touching);
  const hasAddresses = format.scale === 1;
  if (stated || (hasAddresses && best.touching > 0))
    return hasAddresses ? withMeasurements(dump, classes, best, task) : { ...best, touching: 0 };
  if (best.instances > 0) {
    const message = `nothing in the dump says how its JVM laid objects out, so sizes assume ${best.geometry.referenceSize}-byte references`;
    task.report({ kind: 'unsupported', message });
  }
  return { ...best, source: 'assumed', touching: 0 };
}
