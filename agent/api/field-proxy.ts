// The Proxy that lets a script read a Java field, or a C++ one, as a property: `shop.sessions`.

import { badInput, ImageError } from '../base/errors.js';
import { orRedacted } from '../base/redaction.js';
import { INSPECT, isProtocol } from './strict-view.js';

/** A field's value. Its type is known only to the image. */
// biome-ignore lint/suspicious/noExplicitAny: chains such as o.cart.items must pass the type checker.
export type FieldValue = any;

/** Members that start with this are the view's own, and not fields. */
const PREFIX = '$';

/** What a view must tell its proxy. */
export interface FieldSource {
  /** Such as Shop$Session@0x1234. */
  label(): string;
  names(): readonly string[];
  has(name: string): boolean;
  get(name: string): FieldValue;
  /** For an array, whose indexes stand in for its names. */
  elementCount?(): number | undefined;
  /** What String(view) gives. By default that is the label. */
  text?(): string;
  /** For arithmetic, if it stands for a number, a moment or a boolean. */
  scalar?(hint?: string): number | bigint | boolean | undefined;
  equals?(other: FieldSource): boolean;
  /** Like `text`, but cut to fit a line. */
  preview?(): string;
  /** What is printed beside its fields. */
  description?(): string;
  /** What may have been meant by a name that is no field. */
  hintFor?(name: string): string | undefined;
}

const SOURCE = Symbol('source');
const MEMBERS = Symbol('members');
const NAMES_LISTED = 40;
const FIELDS_SHOWN = 100;

export const sourceOf = (value: unknown): FieldSource | undefined =>
  typeof value === 'object' && value !== null ? (value as { [SOURCE]?: FieldSource })[SOURCE] : undefined;

/** The names that can follow a dot after a view. Undefined for any other value. */
export const fieldNamesOf = (value: unknown): readonly string[] | undefined => sourceOf(value)?.names();

/** Thrown for a field that a view lacks. */
export class NoSuchField extends ImageError {
  constructor(
    readonly field: string,
    owner: string,
    names: readonly string[],
    hint?: string,
  ) {
    const listed = names.slice(0, NAMES_LISTED).join(', ') + (names.length > NAMES_LISTED ? ', …' : '');
    super('bad-input', `${owner} has no field named ${field}; it has ${listed || 'none'}${hint ? `; ${hint}` : ''}`);
  }
}

function keysOf(source: FieldSource, most: number = Number.POSITIVE_INFINITY): string[] {
  const count = source.elementCount?.();
  return count === undefined
    ? source.names().slice(0, most)
    : Array.from({ length: Math.min(count, most) }, (_, index) => `${index}`);
}

/**
 * Copies a view's fields for printing. It goes one level deep, since the heap has cycles, and each read makes a new view,
 * so a printer could not detect them.
 */
function shallowCopy(source: FieldSource, leaf: (value: unknown) => unknown, most?: number): object {
  const entries = keysOf(source, most).map((name) => [name, leaf(orRedacted(() => source.get(name)))]);
  return source.elementCount?.() === undefined ? Object.fromEntries(entries) : entries.map(([, value]) => value);
}

const jsonLeaf = (value: unknown): unknown =>
  sourceOf(value)?.label() ?? (typeof value === 'bigint' ? `${value}` : value);

function inspectedLeaf(value: unknown): unknown {
  const source = sourceOf(value);
  return source ? { [INSPECT]: () => source.preview?.() ?? source.label() } : value;
}

/** console.log looks past a proxy, at its target. */
const TARGET = {
  [INSPECT](
    this: object,
    _depth: number,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ): string {
    const source = sourceOf(this) as FieldSource;
    const count = source.elementCount?.() ?? source.names().length;
    const more = count > FIELDS_SHOWN ? ` and ${count - FIELDS_SHOWN} more` : '';
    const description = source.description?.() ?? '';
    const title =
      description === '' || description.startsWith(source.label())
        ? source.label()
        : `${source.label()} = ${description}`;
    return `${title} ${inspect(shallowCopy(source, inspectedLeaf, FIELDS_SHOWN), options)}${more}`;
  },
};

/** All proxies share one target. That is safe, since it has no properties and no view lets it be changed. */
const SHARED_TARGET = Object.create(TARGET);

/** The names of a view's `$` members. */
const ownMembers = (members: object): string[] =>
  [members, Object.getPrototypeOf(members)]
    .flatMap(Object.getOwnPropertyNames)
    .filter((name) => name.startsWith(PREFIX));

/** The same for the view itself. Undefined for any other value. */
export const memberNamesOf = (value: unknown): string[] | undefined =>
  sourceOf(value) && ownMembers((value as { [MEMBERS]: object })[MEMBERS]);

function refuseChange(): never {
  throw badInput('an image is read-only');
}

class Handler implements ProxyHandler<object> {
  constructor(
    private readonly source: FieldSource,
    private readonly members: object,
  ) {}

  get(_target: object, key: string | symbol): unknown {
    const { source, members } = this;
    if (key === SOURCE) return source;
    if (key === MEMBERS) return members;
    if (this.isMember(key)) {
      const member = Reflect.get(members, key);
      return typeof member === 'function' ? member.bind(members) : member;
    }
    if (typeof key === 'string' && source.has(key)) return source.get(key);
    const text = (): string => source.text?.() ?? source.label();
    if (key === Symbol.toPrimitive)
      return (hint: string) => (hint === 'string' ? undefined : source.scalar?.(hint)) ?? text();
    if (typeof key === 'symbol') return Reflect.get(TARGET, key);
    if (key === 'toString') return text;
    if (key === 'toJSON') return () => shallowCopy(source, jsonLeaf);
    if (isProtocol(key)) return undefined;
    if (key.startsWith(PREFIX))
      throw badInput(
        `${source.label()} has no member named ${key}; it has ${ownMembers(members).join(', ') || 'only fields'}`,
      );
    throw new NoSuchField(key, source.label(), source.names(), source.hintFor?.(key));
  }

  set(): never {
    return refuseChange();
  }

  deleteProperty(): never {
    return refuseChange();
  }

  defineProperty(): never {
    return refuseChange();
  }

  preventExtensions(): never {
    return refuseChange();
  }

  setPrototypeOf(): never {
    return refuseChange();
  }

  has(_target: object, key: string | symbol): boolean {
    return this.isMember(key) || (typeof key === 'string' && this.source.has(key));
  }

  ownKeys(): string[] {
    return keysOf(this.source);
  }

  getOwnPropertyDescriptor(_target: object, key: string | symbol): PropertyDescriptor | undefined {
    if (typeof key === 'symbol' || !this.source.has(key)) return undefined;
    return { get: () => this.source.get(key), enumerable: true, configurable: true };
  }

  private isMember(key: string | symbol): boolean {
    return (typeof key === 'symbol' || key.startsWith(PREFIX)) && key in this.members;
  }
}

/** An object whose properties are read from the image when they are asked for. A misspelt one throws. */
export function withFields<M extends object>(
  source: FieldSource,
  members: M,
): M & { readonly [field: string]: FieldValue } {
  return new Proxy(SHARED_TARGET, new Handler(source, members));
}
