import { bounded, ImageError } from '../formats/errors.js';
import type { Address } from '../memory/address.js';
import type { AddressSpace } from '../memory/address-space.js';
import type { Library } from '../memory/library.js';
import { TypeDatabase, type VmType } from './type-database.js';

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

  /** Visits each entry with its name and the addresses of the other columns. */
  const eachEntry = (table: string, columns: string[], visit: (name: string, cells: Address[]) => void): void => {
    const [nameOffset, ...offsets] = columns.map((column) => exported(`${table}Entry${column}Offset`));
    const stride = exported(`${table}EntryArrayStride`);
    for (let entry = exported(`${table}s`), count = 0; ; entry += stride) {
      const name = memory.cStringAt(entry + nameOffset);
      if (name === null) return;
      bounded(++count, 'type database entries');
      visit(
        name,
        offsets.map((offset) => entry + offset),
      );
    }
  };

  const types = new Map<string, VmType>();
  const typeColumns = ['TypeName', 'SuperclassName', 'Size', 'IsIntegerType', 'IsUnsigned', 'IsOopType'];
  eachEntry('Type', typeColumns, (name, [superclass, size, isInteger, isUnsigned, isOop]) => {
    types.set(name, {
      name,
      superclass: memory.cStringAt(superclass),
      size: memory.word(size),
      isInteger: memory.i32(isInteger) !== 0,
      isUnsigned: memory.i32(isUnsigned) !== 0,
      isOop: memory.i32(isOop) !== 0,
      fields: new Map(),
    });
  });

  const fieldColumns = ['TypeName', 'FieldName', 'TypeString', 'IsStatic', 'Offset', 'Address'];
  eachEntry('Struct', fieldColumns, (owner, [fieldName, type, isStatic, offset, address]) => {
    // A few owners are namespaces that the type table leaves out.
    if (!types.has(owner)) {
      types.set(owner, {
        name: owner,
        superclass: null,
        size: 0,
        isInteger: false,
        isUnsigned: false,
        isOop: false,
        fields: new Map(),
      });
    }
    const name = memory.cStringAt(fieldName) ?? '';
    types.get(owner)?.fields.set(name, {
      owner,
      name,
      type: memory.cStringAt(type),
      isStatic: memory.i32(isStatic) !== 0,
      offset: memory.word(offset),
      address: memory.word(address),
    });
  });

  const ints = new Map<string, number>();
  const longs = new Map<string, bigint>();
  eachEntry('IntConstant', ['Name', 'Value'], (name, [value]) => ints.set(name, memory.i32(value)));
  eachEntry('LongConstant', ['Name', 'Value'], (name, [value]) => longs.set(name, memory.u64(value)));
  return new TypeDatabase(types, ints, longs);
}
