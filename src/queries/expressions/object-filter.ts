// Runs the expressions of `objects --where` and `--select` on each object.

import { NoSuchField } from '../../../agent/api/field-proxy.js';
import { javaObject } from '../../../agent/api/java-object.js';
import { JvmImage } from '../../../agent/api/open.js';
import { badInput, ImageError } from '../../../agent/base/errors.js';
import { REDACTED } from '../../../agent/base/redaction.js';
import type { JavaClass } from '../../../agent/java/classes.js';
import type { FoundObject } from '../../../agent/java/heap-source.js';
import { NotListable } from '../../../agent/java/values/renderers.js';
import type { Reading } from '../../../agent/model/reading.js';
import type { HeapContext } from '../query.js';
import { compileExpression, fieldsReadBy, userError } from './compile.js';
import { OPERATORS } from './java-operators.js';

/** V8's messages for reading a property of null, or of the undefined that a missing key or index gives. */
const MET_NULL = /properties of (null|undefined)|object null is not iterable|is not iterable \(cannot read/;
const ONLY_FIELDS = /^\s*o(\??\.[\w$]+|\[\d+\])+\s*$/;

/** Runs expressions on objects, and counts those for which they have no value. */
export class ObjectExpressions {
  readonly skipped = { atNull: 0, lackingField: 0, unlisted: 0 };
  private readonly reading: Reading;
  private readonly image: JvmImage;
  private readonly known: ReadonlySet<string>;

  constructor(
    { newReading, task }: HeapContext,
    private readonly types: readonly JavaClass[],
  ) {
    this.reading = newReading();
    this.image = new JvmImage(this.reading);
    const namesIn = (type: JavaClass): string[] =>
      type.isArray ? ['length'] : type.instanceFields.map(({ name }) => name);
    this.known = new Set(types.flatMap((type) => task.attempt(`the class ${type.name}`, () => namesIn(type)) ?? []));
  }

  /** The function gives SKIPPED for an object that it has counted as skipped, or that cannot be read. */
  compile(code: string, isShown: boolean): (object: FoundObject) => unknown {
    const evaluate = compileExpression(code, ['o', 'vm']);
    const own = fieldsReadBy(code);
    // Field names are checked up front, since an expression may never reach the field, and there may be no object to try it
    // on.
    const misspelt = own.find((name) => !this.known.has(name));
    if (misspelt !== undefined) throw new NoSuchField(misspelt, this.types[0].name, [...this.known]);
    const { reading } = this;
    const showsLongs = isShown && ONLY_FIELDS.test(code);
    return ({ address, type }) => {
      try {
        reading.lastWasLong = false;
        const result = evaluate(javaObject(reading, address, type), this.image);
        if (typeof result === 'function')
          throw badInput(`"${code}" gives a function; write what it should return, with o as the object`);
        return showsLongs && reading.lastWasLong && typeof result === 'number'
          ? BigInt(result)
          : OPERATORS.truth(result);
      } catch (error) {
        if (error instanceof TypeError && MET_NULL.test(error.message)) this.skipped.atNull++;
        else if (error instanceof NoSuchField && own.includes(error.field) && !type.field(error.field))
          this.skipped.lackingField++;
        else if (error instanceof NotListable && error.type === type && this.types.length > 1) this.skipped.unlisted++;
        else if (isShown && error instanceof ImageError && error.kind === 'redacted') return REDACTED;
        // An ImageError has already been reported by the view that threw it.
        else if (!(error instanceof ImageError) || error.kind === 'bad-input') throw userError(`"${code}"`, error);
        return SKIPPED;
      }
    };
  }
}

export const SKIPPED = Symbol('skipped');
