import { ImageError } from '../formats/errors.js';
import type { Address } from '../memory/address.js';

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

const listOf = (names: Names): readonly string[] => (typeof names === 'string' ? [names] : names);
const DEEPEST_HIERARCHY = 32;

function notExported(what: string): ImageError {
  return new ImageError('unsupported', `this JVM's type database has no ${what}; coldspot does not know this build`);
}

/** The C++ types, fields and constants that a HotSpot build describes about itself. */
export class TypeDatabase {
  constructor(
    readonly types: ReadonlyMap<string, VmType>,
    readonly intConstants: ReadonlyMap<string, number>,
    readonly longConstants: ReadonlyMap<string, bigint>,
  ) {}

  findType(names: Names): VmType | undefined {
    for (const name of listOf(names)) if (this.types.has(name)) return this.types.get(name);
    return undefined;
  }

  type(names: Names): VmType {
    const type = this.findType(names);
    if (!type) throw notExported(`type ${listOf(names).join(' or ')}`);
    return type;
  }

  /** A type and its superclasses, most derived first. */
  lineage(name: string): VmType[] {
    const lineage: VmType[] = [];
    for (let type = this.types.get(name); type && lineage.length < DEEPEST_HIERARCHY; ) {
      lineage.push(type);
      type = type.superclass === null ? undefined : this.types.get(type.superclass);
    }
    return lineage;
  }

  /** Finds a field, inherited or not. */
  findField(owners: Names, names: Names): VmField | undefined {
    for (const owner of listOf(owners)) {
      for (const type of this.lineage(owner)) {
        for (const name of listOf(names)) if (type.fields.has(name)) return type.fields.get(name);
      }
    }
    return undefined;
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
    return type === null ? undefined : (this.types.get(type) ?? this.types.get(unqualified(type)));
  }
}

export function unqualified(type: string): string {
  return type
    .replace(/\b(const|volatile)\b/g, '')
    .replace(/\s+/g, ' ')
    .replace(/ \*/g, '*')
    .trim();
}
