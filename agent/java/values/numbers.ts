// Boxes, atomics, big numbers and UUIDs.

import type { Instance } from '../instance.js';
import type { Primitive } from '../object-reader.js';
import { list, type PlainValue, type Renderers, value } from '../renderer.js';

export const BOX = /^java\/lang\/(Boolean|Byte|Character|Short|Integer|Long|Float|Double)$/;
/** BigDecimal's mark for a value that does not fit a long. */
const INFLATED = -(2n ** 63n);
/** Below this exponent, BigDecimal.toString uses scientific notation. */
const SMALLEST_PLAIN_EXPONENT = -6;

/** A primitive as JSON can hold it. A float is given with the fewest digits that identify it. */
export function plainPrimitive(value: Primitive, signature: string): PlainValue {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) return value.toString();
  if (Object.is(value, -0)) return '-0.0';
  if (signature !== 'F' || typeof value !== 'number') return value;
  for (let digits = 1; digits < 9; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return shorter;
  }
  return Number(value.toPrecision(9));
}

export const boxedValue = ({ objects, address, type }: Instance): PlainValue =>
  plainPrimitive(objects.primitive(address, 'value'), type.field('value')?.signature ?? '');

function bigInteger(self: Instance): bigint {
  const magnitude = self.follow('mag').bytes().swap32();
  return BigInt(self.number('signum')) * BigInt(`0x0${magnitude.toString('hex')}`);
}

function bigDecimal(self: Instance): string {
  const compact = self.long('intCompact');
  const unscaled = compact === INFLATED ? bigInteger(self.follow('intVal')) : compact;
  const sign = unscaled < 0 ? '-' : '';
  const digits = `${unscaled}`.slice(sign.length);
  const scale = self.number('scale');
  const exponent = digits.length - 1 - scale;
  if (scale === 0) return sign + digits;
  if (scale > 0 && exponent >= SMALLEST_PLAIN_EXPONENT) {
    const padded = digits.padStart(scale + 1, '0');
    return `${sign}${padded.slice(0, -scale)}.${padded.slice(-scale)}`;
  }
  const fraction = digits.length > 1 ? `.${digits.slice(1)}` : '';
  return `${sign}${digits[0]}${fraction}E${exponent > 0 ? '+' : ''}${exponent}`;
}

function uuid(self: Instance): string {
  const halves = ['mostSigBits', 'leastSigBits'].map((half) =>
    BigInt.asUintN(64, self.long(half)).toString(16).padStart(16, '0'),
  );
  return halves.join('').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Striped64 spreads contended updates over cells. */
function stripes(self: Instance): BigInt64Array {
  const { length, at } = self.array('cells');
  const parts = [self.long('base')];
  for (let index = 0; index < length; index++) if (at(index) !== 0) parts.push(self.at(at(index))?.long('value') ?? 0n);
  return BigInt64Array.from(parts);
}

const numbersText = (numbers: Int32Array | BigInt64Array): string => `[${numbers.join(', ')}]`;
const arrayBuffer = (self: Instance): ArrayBuffer => Uint8Array.from(self.follow('array').bytes()).buffer;
const ATOMIC = 'java/util/concurrent/atomic/';
const BOXES = ['Boolean', 'Byte', 'Character', 'Short', 'Integer', 'Long', 'Float', 'Double'];

export const NUMBERS: Renderers = {
  ...Object.fromEntries(BOXES.map((box) => [`java/lang/${box}`, value(boxedValue)])),
  'java/math/BigInteger': value((self) => `${bigInteger(self)}`),
  'java/math/BigDecimal': value(bigDecimal),
  'java/util/UUID': value(uuid),
  [`${ATOMIC}AtomicBoolean`]: value((self) => self.number('value') !== 0),
  [`${ATOMIC}AtomicInteger`]: value(boxedValue),
  [`${ATOMIC}AtomicLong`]: value(boxedValue),
  [`${ATOMIC}AtomicReference`]: value((self, { show }) => show(self.reference('value')) ?? 'null'),
  [`${ATOMIC}AtomicIntegerArray`]: value((self) => numbersText(new Int32Array(arrayBuffer(self)))),
  [`${ATOMIC}AtomicLongArray`]: value((self) => numbersText(new BigInt64Array(arrayBuffer(self)))),
  [`${ATOMIC}AtomicReferenceArray`]: list(function* (self) {
    const { length, at } = self.array('array');
    for (let index = 0; index < length; index++) yield { value: at(index) };
  }),
  [`${ATOMIC}LongAdder`]: value(
    (self) =>
      `${BigInt.asIntN(
        64,
        stripes(self).reduce((sum, part) => sum + part),
      )}`,
  ),
  [`${ATOMIC}DoubleAdder`]: value((self) =>
    plainPrimitive(
      new Float64Array(stripes(self).buffer).reduce((sum, part) => sum + part),
      'D',
    ),
  ),
};
