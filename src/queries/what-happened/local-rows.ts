// Turns the local variables of a frame into rows and text.

import { hex } from '../../../agent/base/address.js';
import { REDACTED } from '../../../agent/base/redaction.js';
import { typeName } from '../../../agent/formats/classfile/class-names.js';
import type { Local, LocalValue } from '../../../agent/hotspot/threads/frames/locals.js';
import type { PlainValue } from '../../../agent/java/renderer.js';
import { BOX, plainPrimitive } from '../../../agent/java/values/numbers.js';
import { frameLocals, type JavaFrameModel } from '../../../agent/model/frames.js';
import type { Context } from '../query.js';
import { referenceCells } from '../the-heap/object.js';

export type LocalRow = {
  name: string;
  type: string;
  value: PlainValue;
  /** Set for a reference. */
  address?: string | null;
  class?: string | null;
  /** Why it has no value. */
  missing?: 'optimised out' | 'unknown';
  scalarReplaced?: true;
  fields?: LocalRow[];
};

const PREVIEW_FIELDS = 10;

/** A string is quoted, since it could be taken for any other value. */
export const localText = ({ value, class: name }: LocalRow): string =>
  name === 'java.lang.String' ? `"${value}"` : `${value}`;

function scalarReplacedCells(
  context: Context,
  { type, fields }: LocalValue & { kind: 'scalar-replaced' },
): Omit<LocalRow, 'name' | 'type'> {
  const rows = fields?.map((field) => localRow(context, field));
  const cells = { class: type.name, scalarReplaced: true, fields: rows } as const;
  if (rows && BOX.test(type.internalName)) return { ...cells, value: rows[0].value };
  const parts =
    rows?.slice(0, PREVIEW_FIELDS).map((row) => (type.isArray ? '' : `${row.name}=`) + localText(row)) ?? [];
  if (parts.length !== rows?.length) parts.push('…');
  return { ...cells, value: `${type.name}{${parts.join(', ')}} (scalar-replaced)` };
}

function localRow(context: Context, { name, signature, value }: Local): LocalRow {
  const cells = { name, type: typeName(signature) };
  if (value.kind === 'primitive')
    return { ...cells, value: context.hidesContents ? REDACTED : plainPrimitive(value.value, signature) };
  if (value.kind === 'optimised out') return { ...cells, value: '<optimised out>', missing: value.kind };
  if (value.kind === 'unknown') return { ...cells, value: `<unknown: ${value.reason}>`, missing: value.kind };
  if (value.kind === 'scalar-replaced') return { ...cells, ...scalarReplacedCells(context, value) };
  const shown = context.task.attempt(`the variable ${name}`, () => referenceCells(context, value.address));
  return { ...cells, value: '<unreadable>', address: hex(value.address), ...shown };
}

export function localRows(context: Context, frame: JavaFrameModel['frame']): LocalRow[] | undefined {
  const { image, task } = context;
  const { className, name } = frame.method;
  const locals = task.attempt(`the locals of ${className}.${name}`, () => frameLocals(image, frame, task));
  return locals?.map((local) => localRow(context, local));
}
