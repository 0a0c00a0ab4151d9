// Tells the kernel how the objects of each class are written. memory-map.ts has the layout of a plan.

import { ImageError } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { putId } from '../../formats/hprof/hprof-writer.js';
import { DUMP, typeCodeOf } from '../../formats/hprof/records.js';
import { GUEST, PIECE_SIZE } from '../../hotspot/heap/walk/kernels/memory-map.js';
import type { WalkKernels } from '../../hotspot/heap/walk/walk-kernels.js';
import type { JavaClass } from '../../java/classes.js';
import { PRIMITIVE_WIDTHS } from '../../java/object-reader.js';
import { classIdOf, dumpedFields, dumpedWidth } from './classes.js';
import * as at from './memory-map.js';

export class Plans {
  private end = 0;

  constructor(
    private readonly kernels: WalkKernels,
    private readonly task: Task,
  ) {
    this.forgetAll();
  }

  /** The address of a class's plan. It is valid until the next call. */
  of(type: JavaClass): number {
    const { kernels } = this;
    const entry = GUEST + at.PLAN_BY_CLASS + 4 * (type.id & at.PLAN_MASK);
    const known = kernels.get(entry);
    if (known !== 0 && kernels.get(known + at.PLAN_CLASS) === type.id) return known;
    const details = type.isArray
      ? [type.baseSize, type.elementShift, typeCodeOf(type.elementSignature)]
      : this.fieldsOf(type);
    const size = at.PLAN_BASE_SIZE + 4 * details.length;
    if (size > at.PLANS_SIZE) throw tooManyFields(type);
    if (this.end + size > GUEST + at.PLANS + at.PLANS_SIZE) this.forgetAll();
    const plan = this.end;
    this.end += size;
    const ofArray = type.kind === 'objectArray' ? DUMP.objectArray : DUMP.primitiveArray;
    kernels.set(plan + at.PLAN_CLASS, type.id);
    kernels.set(plan + at.PLAN_TAG, type.isArray ? ofArray : DUMP.instance);
    putId(new DataView(kernels.buffer), plan + at.PLAN_ID, classIdOf(type));
    kernels.set(plan + at.PLAN_ASKS, Number(type.kind === 'mirror'));
    kernels.words.set(details, (plan + at.PLAN_BASE_SIZE) / 4);
    kernels.set(entry, plan);
    return plan;
  }

  /** An instance's plan from PLAN_FIELD_BYTES on. A subclass's fields come first. */
  private fieldsOf(type: JavaClass): number[] {
    const lineage = this.task.attempt(`the class ${type.name}`, () => type.instanceFields && type.lineage) ?? [type];
    const [primitives, references]: number[][][] = [[], []];
    let bytes = 0;
    for (const { offset, signature } of lineage.flatMap((each) => dumpedFields(each, false))) {
      // A field that damage has put outside its object is read from the header.
      const from = offset >= 0 && offset < Math.min(type.baseSize, PIECE_SIZE) ? offset : 0;
      (signature in PRIMITIVE_WIDTHS ? primitives : references).push([from, bytes, dumpedWidth(signature)]);
      bytes += dumpedWidth(signature);
    }
    if (bytes > at.LONGEST_INSTANCE) throw tooManyFields(type);
    return [bytes, primitives.length, references.length, ...primitives.flat(), ...references.flat()];
  }

  private forgetAll(): void {
    this.kernels.words.fill(0, (GUEST + at.PLAN_BY_CLASS) / 4, (GUEST + at.PLANS) / 4);
    this.end = GUEST + at.PLANS;
  }
}

const tooManyFields = ({ name }: JavaClass): ImageError =>
  new ImageError(
    'corrupt',
    `the class ${name} has more fields than can be written; "coldspot verify" checks the image`,
  );
