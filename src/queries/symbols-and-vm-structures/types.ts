// The `types` and `print` commands: the VM's C++ types, and the fields of a struct at an address.

import {
  decodeField,
  instanceFields,
  type StructField,
  structFields,
} from '../../../agent/analysis/vm/struct-fields.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { fieldsNamed, typeNamed } from '../../../agent/typedb/browse.js';
import type { VmType } from '../../../agent/typedb/type-database.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import { mappedAddress, matcher, OPTIONAL_ADDRESS, PATTERN } from '../arguments.js';
import type { RowOf } from '../columns.js';
import type { AnswerOf } from '../query.js';
import { defineQuery } from '../query.js';

const TYPE_KINDS = {
  type: 'class',
  superclass: 'class',
  field: 'text',
  fieldType: 'text',
  name: 'text',
  kind: 'text',
  offset: 'id',
  size: 'bytes',
  address: 'address',
  value: 'value',
} as const;
type TypeRow = RowOf<typeof TYPE_KINDS>;

function typeRows({ name, size, superclass, fields }: VmType): TypeRow[] {
  const type = { type: name, size, superclass };
  if (fields.size === 0) return [{ ...type, field: null, fieldType: null }];
  return [...fields.values()].map((field) => ({
    ...type,
    field: field.name,
    fieldType: field.type,
    ...(field.isStatic ? { address: hex(field.address) } : { offset: field.offset }),
  }));
}

export const types = defineQuery({
  name: 'types',
  describe: "list the VM's C++ types and their fields, or its constants",
  example: 'core CardTable',
  parameters: {
    pattern: { ...PATTERN, positional: true },
    constants: { type: 'boolean', describe: 'list the int and long constants instead' },
  },
  kinds: TYPE_KINDS,
  needs: 'vm',
  restsOn: 'constants',
  run({ vm, task }, { pattern, constants }): AnswerOf<typeof TYPE_KINDS> {
    const { typeNames, intConstants, longConstants } = vm.types;
    const matches = matcher(pattern);
    if (constants) {
      const rows = [
        ...[...intConstants].map(([name, value]) => ({ name, kind: 'int', value })),
        ...[...longConstants].map(([name, value]) => ({ name, kind: 'long', value: value.toString() })),
      ].filter(({ name }) => matches(name));
      return { summary: { constants: rows.length }, columns: ['name', 'kind', 'value'], rows };
    }
    const rows = [...typeNames]
      .sort()
      .flatMap((name) => task.attempt(`the type ${name}`, () => typeRows(vm.types.type(name))) ?? [])
      .filter(({ type, field }) => matches(`${type}`) || (field !== null && matches(`${type}::${field}`)));
    return {
      summary: { types: new Set(rows.map(({ type }) => type)).size },
      columns: ['type', 'field', 'fieldType', 'offset', 'address', 'size', 'superclass'],
      rows,
    };
  },
});

const FIELD_KINDS = { field: 'text', note: 'text', type: 'class', value: 'word', address: 'address' } as const;

function fieldsAnswer(type: string, fields: StructField[]): AnswerOf<typeof FIELD_KINDS> {
  return {
    summary: { type },
    columns: ['field', 'type', 'value', 'note', 'address'],
    rows: fields.map((field) => ({ ...field, address: hex(field.address) })),
  };
}

function unknownName(vm: Vm, name: string): never {
  const [owner] = name.split('::');
  const similar = [...vm.types.typeNames].find((known) => known.toLowerCase() === owner.toLowerCase());
  const hint =
    similar && similar !== owner ? `did you mean ${similar}?` : `"coldspot types IMAGE ${owner}" lists what it has`;
  throw badInput(`this JVM exports no type or static field named ${name}; ${hint}`);
}

export const print = defineQuery({
  name: 'print',
  describe: "show a VM struct at an address, a static field (Type::_name), or all of a type's static fields",
  example: 'core Universe::_collectedHeap',
  parameters: {
    type: { type: 'string', positional: true, required: true, describe: 'a C++ type, or Type::_static' },
    address: OPTIONAL_ADDRESS,
  },
  kinds: FIELD_KINDS,
  needs: 'vm',
  restsOn: 'memory',
  run({ vm, task }, { type, address }) {
    const known = typeNamed(vm.types, type);
    if (address !== undefined) {
      if (!known) unknownName(vm, type);
      if (instanceFields(vm, type).length === 0)
        throw badInput(`this JVM exports no fields of ${type}; "coldspot mem" shows its bytes`);
      return fieldsAnswer(type, structFields(vm, type, mappedAddress(vm, address), task));
    }
    const named = fieldsNamed(vm.types, type);
    const fields = known ? [...known.fields.values()] : named;
    if (!known && named.length === 0) unknownName(vm, type);
    const statics = fields.filter(({ isStatic }) => isStatic);
    if (statics.length === 0)
      throw badInput(`${type} is not static; give a type and an address, as in "print IMAGE Klass 0x7f..."`);
    return fieldsAnswer(
      type,
      statics.flatMap((field) => decodeField(vm, field, field.address, task)),
    );
  },
});
