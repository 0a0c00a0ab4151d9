// Rebuilds one method of a class file: its code, its tables and its other attributes.

import { sizeOf } from '../../../base/address.js';
import { counted, int, shorts } from '../../../formats/classfile/big-endian.js';
import { decodeInstruction } from '../../../formats/classfile/bytecodes.js';
import type { Member } from '../../../formats/classfile/class-file.js';
import { attribute, encodeAttributes, indexAttribute, tableAttribute } from '../../../formats/classfile/class-file.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { bytesOf } from '../metadata-arrays.js';
import type { JavaMethod } from '../methods/java-method.js';
import { hasPart } from '../methods/layout.js';
import { methodTable, methodTrailer } from '../methods/method-tables.js';
import type { OriginalCode } from './original-code.js';

const METHOD_MODIFIERS = 0x1dff;

const ANNOTATION_ATTRIBUTES = {
  method_annotations: 'RuntimeVisibleAnnotations',
  parameter_annotations: 'RuntimeVisibleParameterAnnotations',
  type_annotations: 'RuntimeVisibleTypeAnnotations',
  default_annotations: 'AnnotationDefault',
} as const;

const rowsOf = (entries: readonly VMObject[], ...fields: string[]): number[][] =>
  entries.map((entry) => fields.map((field) => entry.number(field)));

export const exceptionHandlers = (vm: Vm, method: JavaMethod): number[][] =>
  rowsOf(methodTable(vm, method, 'exception_table'), 'start_pc', 'end_pc', 'handler_pc', 'catch_type_index');

function codeAttribute(vm: Vm, method: JavaMethod, original: OriginalCode): Buffer {
  const { body } = method;
  const code = original.of(method);
  const variables = methodTable(vm, method, 'localvariable_table');
  const generic = variables.filter((entry) => entry.number('signature_cp_index') !== 0);
  const variableRows = (entries: VMObject[], type: string): number[][] =>
    rowsOf(entries, 'start_bci', 'length', 'name_cp_index', type, 'slot');
  return Buffer.concat([
    shorts([body.number('_max_stack'), body.number('_max_locals')]),
    int(code.length),
    code,
    counted(exceptionHandlers(vm, method).map(shorts)),
    encodeAttributes(original.pool, [
      ...tableAttribute(
        'LineNumberTable',
        [...method.lineStarts()].map(({ bci, line }) => [bci, line]),
      ),
      ...tableAttribute('LocalVariableTable', variableRows(variables, 'descriptor_cp_index')),
      ...tableAttribute('LocalVariableTypeTable', variableRows(generic, 'signature_cp_index')),
      ...attribute('StackMapTable', bytesOf(vm, body.pointer('_stackmap_data'))),
    ]),
  ]);
}

function parametersAttribute(vm: Vm, method: JavaMethod): Buffer | undefined {
  if (!hasPart(vm, method.body, 'method_parameters')) return undefined;
  // A MethodParametersElement is a name's index and flags.
  const entries = methodTable(vm, method, 'method_parameters').map(({ address }) =>
    vm.memory.bytes(address, 4).swap16(),
  );
  return Buffer.concat([Buffer.of(entries.length), ...entries]);
}

export function rebuildMethod(vm: Vm, method: JavaMethod, original: OriginalCode): Member {
  const { body } = method;
  const { annotations, genericSignature } = methodTrailer(vm, method);
  return {
    access: method.access & METHOD_MODIFIERS,
    name: body.number('_name_index'),
    descriptor: body.number('_signature_index'),
    attributes: [
      ...attribute('Code', sizeOf(method.bytecodes) > 0 ? codeAttribute(vm, method, original) : undefined),
      ...tableAttribute('Exceptions', rowsOf(methodTable(vm, method, 'checked_exceptions'), 'class_cp_index')),
      ...attribute('MethodParameters', parametersAttribute(vm, method)),
      ...indexAttribute('Signature', genericSignature),
      ...Object.entries(ANNOTATION_ATTRIBUTES).flatMap(([part, name]) =>
        attribute(name, bytesOf(vm, annotations.get(part) ?? 0)),
      ),
    ],
  };
}

/** Whether a verifier would ask for stack maps that the method lacks. The VM drops those of a class that it does not verify. */
export function lacksStackMaps(vm: Vm, method: JavaMethod, original: OriginalCode): boolean {
  if (method.body.pointer('_stackmap_data') !== 0) return false;
  if (hasPart(vm, method.body, 'exception_table')) return true;
  const code = original.of(method);
  for (let bci = 0; bci < code.length; ) {
    const { length, targets } = decodeInstruction(code, bci, code[bci]);
    if (targets.length > 0) return true;
    bci += length;
  }
  return false;
}
