// HotSpot describes its own C++ types for debuggers, in tables that src/hotspot/share/runtime/vmStructs.cpp fills. This
// reads them.

import type { Address } from '../base/address.js';
import { bounded, ImageError } from '../base/errors.js';
import type { AddressSpace } from '../process/address-space.js';
import type { Library } from '../process/library.js';
import { TypeDatabase, type VmField, type VmType } from './type-database.js';

/** Reads the four `gHotSpotVM*` tables. Each is an array that ends in a null name, and exports its own layout. */
export function readTypeDatabase(memory: AddressSpace, libjvm: Library): TypeDatabase {
  const exported = (name: string): number => {
    const address = libjvm.exportedAddress(`gHotSpotVM${name}`);
    if (address === undefined) {
      throw new ImageError(
        'unsupported',
        `${libjvm.name} exports no gHotSpotVM${name}: it is OpenJ9, a minimal VM, or damaged; give a core of a HotSpot JVM`,
      );
    }
    return memory.word(address);
  };

  // A command uses a few dozen of the thousands of entries, so each is decoded when it is first asked for.
  const table = <Column extends string>(
    name: string,
    columns: readonly Column[],
  ): { entries: Address[]; at: Record<Column, number> } => {
    const at = Object.fromEntries(columns.map((column) => [column, exported(`${name}Entry${column}Offset`)])) as Record<
      Column,
      number
    >;
    const stride = exported(`${name}EntryArrayStride`);
    const entries: Address[] = [];
    for (let entry = exported(`${name}s`); memory.word(entry + at[columns[0]]) !== 0; entry += stride)
      bounded(entries.push(entry), 'type database entries');
    return { entries, at };
  };
  const text = (pointer: Address): string => memory.cStringAt(pointer) ?? '';

  const structs = table('Struct', ['TypeName', 'FieldName', 'TypeString', 'IsStatic', 'Offset', 'Address']);
  const entriesByOwner = new Map<string, Address[]>();
  let lastName = 0;
  let owned: Address[] = [];
  for (const entry of structs.entries) {
    const name = memory.word(entry + structs.at.TypeName);
    if (name !== lastName) {
      const owner = memory.cString(name);
      owned = entriesByOwner.get(owner) ?? [];
      entriesByOwner.set(owner, owned);
      lastName = name;
    }
    owned.push(entry);
  }
  const fieldsOf = (owner: string): Map<string, VmField> => {
    const { at } = structs;
    const fields = (entriesByOwner.get(owner) ?? []).map((entry) => ({
      owner,
      name: text(entry + at.FieldName),
      type: memory.cStringAt(entry + at.TypeString),
      isStatic: memory.i32(entry + at.IsStatic) !== 0,
      offset: memory.word(entry + at.Offset),
      address: memory.word(entry + at.Address),
    }));
    return new Map(fields.map((field) => [field.name, field]));
  };

  const { entries, at } = table('Type', [
    'TypeName',
    'SuperclassName',
    'Size',
    'IsIntegerType',
    'IsUnsigned',
    'IsOopType',
  ]);
  const entryByName = new Map(entries.map((entry) => [text(entry + at.TypeName), entry]));
  const typeNamed = (name: string): VmType => {
    // A few owners are namespaces that the type table leaves out.
    const entry = entryByName.get(name);
    const isSet = (column: number): boolean => entry !== undefined && memory.i32(entry + column) !== 0;
    return {
      name,
      superclass: entry === undefined ? null : memory.cStringAt(entry + at.SuperclassName),
      size: entry === undefined ? 0 : memory.word(entry + at.Size),
      isInteger: isSet(at.IsIntegerType),
      isUnsigned: isSet(at.IsUnsigned),
      isOop: isSet(at.IsOopType),
      fields: fieldsOf(name),
    };
  };

  const constants = <T>(name: string, read: (address: Address) => T): Map<string, T> => {
    const { entries: all, at: cells } = table(name, ['Name', 'Value']);
    return new Map(all.map((entry) => [text(entry + cells.Name), read(entry + cells.Value)]));
  };
  return new TypeDatabase(new Set([...entryByName.keys(), ...entriesByOwner.keys()]), typeNamed, () => ({
    ints: constants('IntConstant', (address) => memory.i32(address)),
    longs: constants('LongConstant', (address) => memory.u64(address)),
  }));
}
