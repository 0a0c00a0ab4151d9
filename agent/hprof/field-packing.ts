// Works out where HotSpot puts the fields of a class, and so how large its objects are. A dump has only the types of the fields.
// The rules are those of classfile/fieldLayoutBuilder.cpp from JDK 15 on, and of ClassFileParser::layout_fields before that.

import { alignUp, type Range } from '../base/address.js';

export interface FieldShape {
  readonly width: number;
  readonly isReference: boolean;
  /** It has @Contended. All such fields of one of the JDK's classes are in one group. */
  readonly isContended?: boolean;
}

/** What differs between releases, and between classes. */
export interface PackingRules {
  readonly headerSize: number;
  readonly referenceSize: number;
  /** From JDK 15 (JDK-8237767), a field goes into the smallest hole that fits it, even one in a superclass. */
  readonly fillsHoles: boolean;
  /** From JDK 25, references come first if the superclass ends with one. */
  readonly joinsReferences: boolean;
  /** From JDK 27, the fields with @Contended fill the holes among themselves. */
  readonly fillsContendedHoles: boolean;
  /** Before JDK 15, a few classes whose offsets the VM knew by heart had their references first, and no holes filled. */
  readonly hasFixedOffsets?: boolean;
  /** The class itself has @Contended. */
  readonly isContended?: boolean;
}

export interface Packing {
  /** For each of the class's own fields. */
  readonly offsets: readonly number[];
  /** The size of an instance, before it is aligned. */
  readonly size: number;
  /** The members below are what a subclass goes on from. */
  readonly fieldsEnd: number;
  readonly holes: readonly Range[];
  readonly isPadded: boolean;
  readonly endsWithReference: boolean;
}

/** The default of -XX:ContendedPaddingWidth. */
export const CONTENDED_PADDING = 128;

/** Places fields one by one, and remembers the holes that their alignment leaves. */
class Placer {
  readonly offsets: number[] = [];
  /** The end of the last field, and whether that is a reference. `end` is after any padding too. */
  fieldsEnd: number;
  endsWithReference = false;

  constructor(
    private readonly fields: readonly FieldShape[],
    public end: number,
    public holes: Range[],
  ) {
    this.fieldsEnd = end;
  }

  /** The indexes of some fields: the primitives from the widest to the narrowest, and the references. */
  sorted(isWanted: (field: FieldShape) => boolean): { primitives: number[]; references: number[] } {
    const { fields } = this;
    const wanted = [...fields.keys()].filter((index) => isWanted(fields[index]));
    return {
      primitives: wanted
        .filter((index) => !fields[index].isReference)
        .sort((a, b) => fields[b].width - fields[a].width),
      references: wanted.filter((index) => fields[index].isReference),
    };
  }

  append(index: number): void {
    const { width, isReference } = this.fields[index];
    const offset = alignUp(this.end, width);
    if (offset > this.end) this.holes.push({ start: this.end, end: offset });
    this.offsets[index] = offset;
    this.end = offset + width;
    this.fieldsEnd = this.end;
    this.endsWithReference = isReference;
  }

  /** Of two holes that are equally small, the later one is taken. */
  insert(index: number): void {
    const { width } = this.fields[index];
    let best: Range | undefined;
    for (const hole of this.holes)
      if (alignUp(hole.start, width) + width <= hole.end && (!best || hole.end - hole.start <= best.end - best.start))
        best = hole;
    if (!best) {
      this.append(index);
      return;
    }
    const offset = alignUp(best.start, width);
    const rest = [
      { start: best.start, end: offset },
      { start: offset + width, end: best.end },
    ];
    this.holes.splice(this.holes.indexOf(best), 1, ...rest.filter(({ start, end }) => end > start));
    this.offsets[index] = offset;
  }

  pad(): void {
    this.end += CONTENDED_PADDING;
    this.holes = [];
  }
}

function packSince15(placer: Placer, parent: Packing | undefined, rules: PackingRules, hasContended: boolean): void {
  const isPadded = parent?.isPadded || rules.isContended;
  if (parent?.isPadded) placer.pad();
  if (rules.isContended) placer.pad();
  const { primitives, references } = placer.sorted(({ isContended }) => !isContended);
  const isJoined = rules.joinsReferences && parent?.endsWithReference;
  for (const index of isJoined ? [...references, ...primitives] : [...primitives, ...references])
    if (isPadded) placer.append(index);
    else placer.insert(index);
  if (hasContended) {
    placer.pad();
    for (const index of Object.values(placer.sorted(({ isContended }) => isContended === true)).flat())
      if (rules.fillsContendedHoles) placer.insert(index);
      else placer.append(index);
  }
  if (hasContended || rules.isContended) placer.pad();
}

/** A class starts after all of its superclass. So the only hole that it can fill is the one before its first long or double. */
function packBefore15(placer: Placer, fields: readonly FieldShape[], rules: PackingRules, hasContended: boolean): void {
  if (rules.isContended) placer.pad();
  const { primitives, references } = placer.sorted(({ isContended }) => !isContended);
  if (rules.hasFixedOffsets) for (const index of [...references, ...primitives]) placer.append(index);
  else for (const index of [...primitives, ...references]) placer.insert(index);
  if (hasContended) {
    placer.pad();
    for (const [index, { isContended }] of fields.entries()) if (isContended) placer.append(index);
    placer.pad();
  }
  if (rules.isContended) placer.pad();
}

/** `fields` are in the order of their declaration. */
export function packInstance(fields: readonly FieldShape[], parent: Packing | undefined, rules: PackingRules): Packing {
  const { headerSize, referenceSize, fillsHoles } = rules;
  const hasContended = fields.some(({ isContended }) => isContended);
  const placer = fillsHoles
    ? new Placer(fields, parent?.fieldsEnd ?? headerSize, [...(parent?.holes ?? [])])
    : new Placer(fields, alignUp(parent?.size ?? headerSize, referenceSize), []);
  placer.endsWithReference = parent?.endsWithReference ?? false;
  if (fillsHoles) packSince15(placer, parent, rules, hasContended);
  else packBefore15(placer, fields, rules, hasContended);
  const { offsets, end: size, fieldsEnd, holes, endsWithReference } = placer;
  const isPadded = Boolean(parent?.isPadded || rules.isContended || hasContended);
  return { offsets, size, fieldsEnd, holes, isPadded, endsWithReference };
}

/** Static fields follow the instance fields of the class's mirror, which end at `start`. The references are first. */
export function packStatics(fields: readonly FieldShape[], start: number): Pick<Packing, 'offsets' | 'size'> {
  const placer = new Placer(fields, start, []);
  const { primitives, references } = placer.sorted(() => true);
  for (const index of [...references, ...primitives]) placer.append(index);
  return { offsets: placer.offsets, size: placer.end };
}
