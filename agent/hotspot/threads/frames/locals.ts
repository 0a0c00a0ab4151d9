// Reads the values of a frame's arguments and local variables, in interpreted and in compiled code. See HotSpot's
// code/debugInfo.hpp and runtime/vframe_hp.cpp.

import { type Address, WORD } from '../../../base/address.js';
import { orRedacted, REDACTED } from '../../../base/redaction.js';
import { isReferenceSignature, slotsOf } from '../../../formats/classfile/class-names.js';
import type { JavaClass } from '../../../java/classes.js';
import type { Primitive } from '../../../java/object-reader.js';
import { argumentKinds } from '../../classes/methods/local-kinds.js';
import { type Variable, variablesAt } from '../../classes/methods/variables.js';
import { scalarReplacedOrder } from '../../code/layout.js';
import type { ScopeValue, VirtualObject } from '../../code/scope-values.js';
import type { FrameReader, JavaFrame, MachineFrame } from './frame-reader.js';

export type LocalValue =
  | { readonly kind: 'primitive'; readonly value: Primitive }
  /** The address is 0 for null. */
  | { readonly kind: 'reference'; readonly address: Address }
  /** The compiler keeps the fields of an object that it never allocated. They are absent if they could not be matched. */
  | { readonly kind: 'scalar-replaced'; readonly type: JavaClass; readonly fields?: readonly Local[] }
  | { readonly kind: 'optimised out' }
  | { readonly kind: 'unknown'; readonly reason: string };

export interface Local {
  readonly name: string;
  readonly signature: string;
  readonly value: LocalValue;
}

const OPTIMISED_OUT: LocalValue = { kind: 'optimised out' };
const unknown = (reason: string): LocalValue => ({ kind: 'unknown', reason });
/** Virtual objects can refer to each other in a circle. */
const DEEPEST_OBJECT = 3;
const scratch = new DataView(new ArrayBuffer(WORD));

/** A type that is smaller than an int is held as one. */
function primitiveOf(bits: bigint, signature: string): Primitive {
  scratch.setBigUint64(0, BigInt.asUintN(64, bits), true);
  if (signature === 'J') return scratch.getBigInt64(0, true);
  if (signature === 'D') return scratch.getFloat64(0, true);
  if (signature === 'F') return scratch.getFloat32(0, true);
  if (signature === 'Z') return scratch.getUint8(0) !== 0;
  if (signature === 'C') return String.fromCharCode(scratch.getUint16(0, true));
  if (signature === 'B') return scratch.getInt8(0);
  return signature === 'S' ? scratch.getInt16(0, true) : scratch.getInt32(0, true);
}

const NO_OBJECT = unknown('it leads to no object, as when a collection has yet to update it');

function reference(reader: FrameReader, frame: MachineFrame, slot: Address, isNarrow: boolean): LocalValue {
  const address = reader.referenceAt(frame, slot, isNarrow);
  return address === 0 || reader.objects.plausibleClass(address) ? { kind: 'reference', address } : NO_OBJECT;
}

function constant(reader: FrameReader, frame: MachineFrame, slot: Address): LocalValue {
  const address = reader.constantIn(frame, slot);
  return address === 0 && slot !== 0 ? NO_OBJECT : { kind: 'reference', address };
}

/** An interpreted frame's locals run downwards from its end. */
const interpretedSlot = ({ end }: JavaFrame, slot: number): Address => end - WORD * (slot + 1);

function interpretedValue(reader: FrameReader, frame: JavaFrame, { slot, signature }: Variable): LocalValue {
  const address = interpretedSlot(frame, slot + slotsOf(signature) - 1);
  if (isReferenceSignature(signature)) return reference(reader, frame.machine, address, false);
  return { kind: 'primitive', value: primitiveOf(reader.vm.memory.scanning.u64(address), signature) };
}

class CompiledValues {
  constructor(
    private readonly reader: FrameReader,
    private readonly frame: MachineFrame,
  ) {}

  read(value: ScopeValue | undefined, signature: string, depth: number = 0): LocalValue {
    if (!value || value.kind === 'dead') return OPTIMISED_OUT;
    if (value.kind === 'constant oop') return constant(this.reader, this.frame, value.slot);
    if (value.kind === 'virtual') return this.virtualObject(value, depth);
    if (value.kind === 'merge') {
      const selector = this.read(value.selector, 'I');
      if (selector.kind !== 'primitive') return selector;
      return this.read(selector.value === -1 ? value.real : value.choices[Number(selector.value)], signature, depth);
    }
    if (value.kind === 'constant')
      return isReferenceSignature(signature)
        ? OPTIMISED_OUT
        : { kind: 'primitive', value: primitiveOf(value.bits, signature) };
    if (this.reader.objects.redaction && !isReferenceSignature(signature)) return LOST;
    const slot = this.reader.slotOf(this.frame, value.location);
    if (slot === undefined) return unknown('it is in a register that was not saved');
    const memory = this.reader.vm.memory.scanning;
    if (value.holds === 'float in double') return { kind: 'primitive', value: Math.fround(memory.f64(slot)) };
    if (value.holds !== 'bits') return reference(this.reader, this.frame, slot, value.holds === 'narrow oop');
    return isReferenceSignature(signature)
      ? OPTIMISED_OUT
      : { kind: 'primitive', value: primitiveOf(memory.u64(slot), signature) };
  }

  private virtualObject({ mirror, fields: values }: VirtualObject, depth: number): LocalValue {
    const { objects, vm } = this.reader;
    const known = this.read(mirror, 'L');
    const type = known.kind === 'reference' ? objects.mirrored(known.address) : undefined;
    if (!type) return unknown('it is a scalar-replaced object of no known class');
    const members = type.isArray
      ? Array.from({ length: values.length / slotsOf(type.elementSignature) }, (_, index) => ({
          name: `[${index}]`,
          signature: type.elementSignature,
        }))
      : scalarReplacedOrder(
          vm,
          type.instanceFields.filter(({ isInjected }) => !isInjected),
        );
    const expected = members.reduce((sum, { signature }) => sum + slotsOf(signature), 0);
    if (depth === DEEPEST_OBJECT || expected !== values.length) return { kind: 'scalar-replaced', type };
    let next = 0;
    const fields = members.map(({ name, signature }) => {
      next += slotsOf(signature);
      return { name, signature, value: this.read(values[next - 1], signature, depth + 1) };
    });
    return { kind: 'scalar-replaced', type, fields };
  }
}

const LOST = unknown('redacted');

function unlessLost(read: () => LocalValue): LocalValue {
  const value = orRedacted(read);
  return value === REDACTED ? LOST : value;
}

/** `this`, the arguments and the locals of a frame. */
export function localsOf(reader: FrameReader, frame: JavaFrame): Local[] {
  const { method, bci, scope, kind, machine } = frame;
  // Redaction keeps no primitive of a frame, and only so much of the compiler's records as it has read.
  const isRedacted = reader.objects.redaction !== undefined;
  const recorded = orRedacted(() => scope?.locals());
  const compiled = new CompiledValues(reader, machine);
  const valueFor = (variable: Variable): LocalValue => {
    const { slot, signature } = variable;
    if (recorded === REDACTED || (isRedacted && !isReferenceSignature(signature))) return LOST;
    if (kind === 'interpreted') return interpretedValue(reader, frame, variable);
    if (recorded) return compiled.read(recorded[slot + slotsOf(signature) - 1], signature);
    return method.isNative ? OPTIMISED_OUT : unknown('nothing is recorded for compiled code while it runs');
  };
  const locals = variablesAt(reader.vm, method, bci).map((variable) => ({
    name: variable.name,
    signature: variable.signature,
    value: unlessLost(() => valueFor(variable)),
  }));
  const hasOthers =
    bci === undefined && !method.isNative && method.body.number('_max_locals') > argumentKinds(method).length;
  const others = {
    name: '(others)',
    signature: '',
    value: unknown('the frame was running, and its instruction is not known'),
  };
  return hasOthers ? [...locals, others] : locals;
}
