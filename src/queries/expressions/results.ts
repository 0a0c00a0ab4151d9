// Turns the result of a user's expression into a value or a text.

import { fieldNamesOf } from '../../../agent/api/field-proxy.js';
import { Sequence } from '../../../agent/api/sequence.js';
import type { JavaObject } from '../../../agent/api/views.js';
import { badInput } from '../../../agent/base/errors.js';
import { plainPrimitive } from '../../../agent/java/values/numbers.js';
import type { Value } from '../columns.js';
import type { HeapContext } from '../query.js';
import { cellText } from '../text.js';
import { referenceCells } from '../the-heap/object.js';

const DEEPEST = 20;

/** What an expression gave, as an answer can hold it. A Java object is shown as `object` shows it. */
export function resultValue(context: HeapContext, result: unknown, depth: number = 0): Value {
  if (result === undefined || result === null) return null;
  if (typeof result === 'number' || typeof result === 'bigint') return plainPrimitive(result, 'D');
  if (typeof result === 'string' || typeof result === 'boolean') return result;
  if (typeof result !== 'object') return String(result);
  if (depth === DEEPEST)
    throw badInput(`the result is nested more than ${DEEPEST} deep, or refers to itself; select a part of it`);
  const inner = (part: unknown): Value => resultValue(context, part, depth + 1);
  if (fieldNamesOf(result) && '$size' in result) return referenceCells(context, (result as JavaObject).$address).value;
  if (result instanceof Date) return result.toJSON();
  if (result instanceof Map)
    return Object.fromEntries([...result].map(([key, value]) => [cellText(inner(key)), inner(value)]));
  if (!fieldNamesOf(result) && Symbol.iterator in result) return Array.from(result as Iterable<unknown>, inner);
  // Such as a class's view.
  if (!fieldNamesOf(result) && 'toString' in result && result.toString !== Object.prototype.toString)
    return String(result);
  return Object.fromEntries(Object.entries(result).map(([key, value]) => [key, inner(value)]));
}

/** For people: a Java object with its fields, one level deep. */
export function resultText(result: unknown): string {
  if (typeof result === 'string') return result;
  const { inspect, types } = process.getBuiltinModule('node:util');
  const shown = result instanceof Sequence || types.isGeneratorObject(result) ? [...result] : result;
  return inspect(shown, { depth: 3, breakLength: 100 });
}
