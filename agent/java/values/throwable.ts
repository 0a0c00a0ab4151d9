// An exception's stack trace, as printStackTrace lays it out.

import type { Address } from '../../base/address.js';
import { bounded } from '../../base/errors.js';
import { orRedacted, REDACTED } from '../../base/redaction.js';
import { Instance } from '../instance.js';
import type { ObjectReader } from '../object-reader.js';
import { throwableTitle } from './language.js';
import { collectionOf } from './renderers.js';

const THROWABLE = 'java/lang/Throwable';
/** The first elements of each chunk of java_lang_Throwable's backtrace. The next chunk comes somewhere after them. */
const CHUNK = { methods: 0, bcis: 1, mirrors: 2 } as const;
/** A StackTraceElement's line for a native method. */
const NATIVE_LINE = -2;
const LONGEST_MESSAGE = 1 << 16;
const MOST_EXCEPTIONS = 1000;

function frameText(className: string, method: string, file: string | undefined, line: number = -1): string {
  const place = file === undefined ? 'Unknown Source' : file + (line < 0 ? '' : `:${line}`);
  return `${className}.${method}(${line === NATIVE_LINE ? 'Native Method' : place})`;
}

/**
 * Decodes one frame of a backtrace. Its position has the bytecode index in the high half, and the class's version in the
 * low half.
 */
function recordedFrame(mirror: Instance, methodId: number, position: number): string {
  const { objects } = mirror;
  const type = objects.mirrored(mirror.address);
  const method = type && objects.methodWithId(type, methodId);
  if (!method) return frameText(objects.mirroredName(mirror.address), '<unknown>', undefined);
  // The line is known only if the class has not been redefined since. An archived class's version does not start at 0.
  const isCurrent = [0, position & 0xffff].includes(mirror.number('classRedefinedCount'));
  const line = isCurrent ? method.lineAt(position >>> 16) : undefined;
  return frameText(method.className, method.name, method.sourceFile, method.isNative ? NATIVE_LINE : line);
}

/** What the VM records at the throw. Java turns it into StackTraceElements only when somebody asks. */
function recordedFrames(throwable: Instance): string[] {
  const { objects } = throwable;
  const frames: string[] = [];
  // The hprof agent leaves the field out.
  for (
    let chunk = throwable.has('backtrace') ? throwable.optional('backtrace') : undefined;
    chunk?.type.kind === 'objectArray';
  ) {
    const { address } = chunk;
    const parts = Array.from({ length: bounded(objects.lengthOf(address), 'members of one class') }, (_, index) =>
      throwable.at(objects.element(address, index)),
    );
    // Before JDK 8 the methods were objects, which a dump does not have.
    if (parts[CHUNK.methods]?.type.kind === 'objectArray') return frames;
    const [methods, positions] = [CHUNK.methods, CHUNK.bcis].map((index) => parts[index]?.bytes() ?? Buffer.alloc(0));
    const mirrors = parts[CHUNK.mirrors];
    const count = mirrors ? Math.min(objects.lengthOf(mirrors.address), methods.length / 2, positions.length / 4) : 0;
    for (let index = 0; index < count; index++) {
      const mirror = mirrors?.at(objects.element(mirrors.address, index));
      if (!mirror) return frames;
      bounded(
        frames.push(recordedFrame(mirror, methods.readUInt16LE(2 * index), positions.readInt32LE(4 * index))),
        'frames of one stack',
      );
    }
    chunk = count > 0 ? parts.slice(CHUNK.mirrors + 1).find((part) => part?.type.kind === 'objectArray') : undefined;
  }
  return frames;
}

function framesOf(throwable: Instance): string[] {
  const elements = throwable.reference('stackTrace');
  if (elements === 0 || elements === throwable.constant(THROWABLE, 'UNASSIGNED_STACK'))
    return recordedFrames(throwable);
  const { length, at } = throwable.array('stackTrace');
  return Array.from({ length: bounded(length, 'frames of one stack') }, (_, index) => throwable.at(at(index))).flatMap(
    (element) =>
      element
        ? frameText(
            element.text('declaringClass') ?? '',
            element.text('methodName') ?? '',
            element.text('fileName'),
            element.number('lineNumber'),
          )
        : [],
  );
}

class Trace {
  readonly lines: string[] = [];
  private readonly seen = new Set<Address>();

  add(throwable: Instance, caption: string = '', indent: string = '', enclosing: readonly string[] = []): void {
    const { objects, address } = throwable;
    const title = throwableTitle(throwable, (message) => {
      const read = orRedacted(() => objects.string(message, LONGEST_MESSAGE));
      const { text, length } = read === REDACTED ? { text: read, length: 0 } : read;
      return text.length < length ? `${text}…` : text;
    });
    if (this.seen.has(address) || this.seen.size === MOST_EXCEPTIONS) {
      this.lines.push(
        `${indent}${caption}[${this.seen.has(address) ? 'CIRCULAR REFERENCE' : 'not followed'}: ${title}]`,
      );
      return;
    }
    this.seen.add(address);
    const frames = framesOf(throwable);
    let shared = 0;
    while (shared < frames.length && frames.at(-1 - shared) === enclosing.at(-1 - shared)) shared++;
    this.lines.push(indent + caption + title);
    for (const frame of frames.slice(0, frames.length - shared)) this.lines.push(`${indent}    at ${frame}`);
    if (shared > 0) this.lines.push(`${indent}    ... ${shared} more`);
    const suppressed = throwable.has('suppressedExceptions') ? throwable.reference('suppressedExceptions') : 0;
    for (const { value } of (suppressed !== 0 && collectionOf(objects, suppressed)?.entries) || [])
      if (value !== 0) this.add(new Instance(objects, value), 'Suppressed: ', `${indent}    `, frames);
    const cause = causeOf(throwable);
    if (cause) this.add(cause, 'Caused by: ', indent, frames);
  }
}

/**
 * Until a cause is set, an exception's `cause` is the exception itself. Classes from before Java 1.4 keep theirs in a field
 * of their own.
 */
function causeOf(throwable: Instance): Instance | undefined {
  const fields = throwable.type.instanceFields.filter(({ name }) => name === 'cause');
  const offsets = [
    ...fields,
    ...OLD_CAUSES.flatMap((name) => throwable.type.field(name) ?? []).filter(({ owner }) =>
      owner.name.startsWith('java.'),
    ),
  ];
  return offsets
    .filter(({ signature }) => signature.startsWith('L'))
    .map(({ offset }) => throwable.at(throwable.objects.referenceIn(throwable.address, offset)))
    .find((cause) => cause?.address !== throwable.address && cause?.type.extends(THROWABLE));
}

const OLD_CAUSES = ['target', 'exception', 'undeclaredThrowable', 'ex', 'detail'];

/** Undefined for an object that is no Throwable. */
export function traceOf(objects: ObjectReader, object: Address): string[] | undefined {
  const throwable = new Instance(objects, object);
  if (!throwable.type.extends(THROWABLE)) return undefined;
  const trace = new Trace();
  trace.add(throwable);
  return trace.lines;
}
