// Lookups by a name that the user gave, where "absent" is an answer and says nothing about a layout.

import type { TypeDatabase, VmField, VmType } from './type-database.js';

export const typeNamed = (types: TypeDatabase, name: string): VmType | undefined => types.findType(name);

/** The fields that `Type::_field` can mean. Both a type's name and a field's can hold "::". */
export const fieldsNamed = (types: TypeDatabase, name: string): VmField[] =>
  [...name.matchAll(/::/g)].flatMap(({ index }) => types.findField(name.slice(0, index), name.slice(index + 2)) ?? []);
