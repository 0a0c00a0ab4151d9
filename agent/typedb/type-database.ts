// Looks up the C++ types, fields and constants of one HotSpot build.

import type { Address } from '../base/address.js';
import { ImageError } from '../base/errors.js';

export interface VmField {
  readonly owner: string;
  readonly name: string;
  /** The C++ type as declared, or null where HotSpot exports none. */
  readonly type: string | null;
  readonly isStatic: boolean;
  /** In the struct; 0 for a static field. */
  readonly offset: number;
  /** Of a static field; 0 otherwise. */
  readonly address: Address;
}

export interface VmType {
  readonly name: string;
  readonly superclass: string | null;
  readonly size: number;
  readonly isInteger: boolean;
  readonly isUnsigned: boolean;
  readonly isOop: boolean;
  readonly fields: Map<string, VmField>;
}

/** A name, or the names that one thing has had in different releases. */
export type Names = string | readonly string[];

interface Constants {
  readonly ints: ReadonlyMap<string, number>;
  readonly longs: ReadonlyMap<string, bigint>;
}

const listOf = (names: Names): readonly string[] => (typeof names === 'string' ? [names] : names);
const DEEPEST_HIERARCHY = 32;

function notExported(what: string): ImageError {
  return new ImageError('unsupported', `this JVM's type database has no ${what}; coldspot does not know this build`);
}

/** The C++ types, fields and constants that a HotSpot build describes about itself. */
export class TypeDatabase {
  private readonly decoded = new Map<string, VmType>();
  private readonly allFields = new Map<string, ReadonlyMap<string, VmField>>();
  private readonly embedded = new Map<VmField, VmType>();
  private readonly pointees = new Map<VmField, VmType>();
  private readonly byDeclaration = new Map<string, VmType | undefined>();
  private constants?: Constants;

  constructor(
    readonly typeNames: ReadonlySet<string>,
    private readonly decodeType: (name: string) => VmType,
    private readonly decodeConstants: () => Constants,
  ) {}

  get intConstants(): Constants['ints'] {
    this.constants ??= this.decodeConstants();
    return this.constants.ints;
  }

  get longConstants(): Constants['longs'] {
    this.constants ??= this.decodeConstants();
    return this.constants.longs;
  }

  findType(names: Names): VmType | undefined {
    const known = typeof names === 'string' && this.decoded.get(names);
    if (known) return known;
    const name = listOf(names).find((each) => this.typeNames.has(each));
    if (name === undefined) return undefined;
    if (!this.decoded.has(name)) this.decoded.set(name, this.decodeType(name));
    return this.decoded.get(name);
  }

  type(names: Names): VmType {
    const type = this.findType(names);
    if (!type) throw notExported(`type ${listOf(names).join(' or ')}`);
    return type;
  }

  /** A type and its superclasses, most derived first. */
  lineage(name: string): VmType[] {
    const lineage: VmType[] = [];
    for (let type = this.findType(name); type && lineage.length < DEEPEST_HIERARCHY; ) {
      lineage.push(type);
      type = type.superclass === null ? undefined : this.findType(type.superclass);
    }
    return lineage;
  }

  /** Finds a field, inherited or not. */
  findField(owners: Names, names: Names): VmField | undefined {
    if (typeof owners === 'string' && typeof names === 'string') return this.fieldsOf(owners).get(names);
    for (const owner of listOf(owners)) {
      for (const type of this.lineage(owner)) {
        for (const name of listOf(names)) if (type.fields.has(name)) return type.fields.get(name);
      }
    }
    return undefined;
  }

  /** With the inherited ones. */
  private fieldsOf(owner: string): ReadonlyMap<string, VmField> {
    let fields = this.allFields.get(owner);
    if (fields) return fields;
    fields = new Map(
      this.lineage(owner)
        .reverse()
        .flatMap((type) => [...type.fields]),
    );
    this.allFields.set(owner, fields);
    return fields;
  }

  /** The type of a field, or with `isPointer` the type that it points to. */
  typeOfField(field: VmField, isPointer: boolean): VmType {
    const known = isPointer ? this.pointees : this.embedded;
    const type = known.get(field) ?? this.type(unqualified(field.type ?? '').replace(isPointer ? /\*$/ : /$/, ''));
    known.set(field, type);
    return type;
  }

  field(owners: Names, names: Names): VmField {
    const field = this.findField(owners, names);
    if (!field) throw notExported(`field ${listOf(owners)[0]}::${listOf(names)[0]}`);
    return field;
  }

  offset(owners: Names, names: Names): number {
    return this.field(owners, names).offset;
  }

  findConstant(names: Names): number | undefined {
    for (const name of listOf(names)) {
      const value = this.intConstants.get(name) ?? this.longConstants.get(name);
      if (value !== undefined) return Number(value);
    }
    return undefined;
  }

  constant(names: Names): number {
    const value = this.findConstant(names);
    if (value === undefined) throw notExported(`constant ${listOf(names)[0]}`);
    return value;
  }

  /** The entry for a declared type, which may carry qualifiers. */
  declared(type: string | null): VmType | undefined {
    if (type === null) return undefined;
    if (!this.byDeclaration.has(type))
      this.byDeclaration.set(type, this.findType(type) ?? this.findType(unqualified(type)));
    return this.byDeclaration.get(type);
  }
}

/** An Atomic<T> has the layout of a T. */
export function unqualified(type: string): string {
  return type
    .replace(/^Atomic<(.*)>$/, '$1')
    .replace(/\b(const|volatile)\b/g, '')
    .replace(/\s+/g, ' ')
    .replace(/ \*/g, '*')
    .trim();
}
