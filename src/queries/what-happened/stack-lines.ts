// Frames in jstack's layout.

import { CLASS_INITIALIZATION } from '../../../agent/java/threads.js';
import type { FrameRow, LackingLines, LockRow } from './frame-rows.js';
import { paddedAddress } from './jstack-headers.js';
import { localText } from './local-rows.js';

function sourceText({ line, file, kind }: FrameRow): string {
  if (kind === 'native') return 'Native Method';
  if (file === undefined) return 'Unknown Source';
  return line === null ? file : `${file}:${line}`;
}

function machineText({ function: name, library, offset, pc, file, line, inlined, guessed }: FrameRow): string {
  const place = [name ?? (inlined ? 'a function' : (library ?? pc)), offset].filter(Boolean).join('+');
  const origin = library ?? (name ? 'generated code' : 'in no library');
  const remarks = [
    file && `(${file}:${line})`,
    (name || !library || inlined) && `[${inlined ? 'inlined' : origin}]`,
    guessed && '(guessed)',
  ];
  return [place, ...remarks].filter(Boolean).join(' ');
}

export const lackingLinesText = (lacking: LackingLines): string[] =>
  Object.entries(lacking).map(([library, lack]) => `No lines for ${library}: ${lack}.`);

export function frameText(frame: FrameRow): string {
  if (frame.kind === 'machine') return machineText(frame);
  const module = frame.module ? `${frame.module}/` : '';
  return `${frame.class}.${frame.method}(${module}${sourceText(frame)})`;
}

export const objectText = ({ address, class: name }: LockRow): string =>
  address ? `<${paddedAddress(address)}> (a ${name})` : '<no object reference available>';

export function* stackLines(frames: readonly FrameRow[]): Generator<string> {
  for (const frame of frames) {
    if (frame.interrupted) yield '\t- a signal interrupted:';
    yield frame.gap ? `\t- gap: ${frame.gap}` : `\t${frame.kind === 'machine' ? 'in' : 'at'} ${frameText(frame)}`;
    if (frame.obsolete) yield '\t- obsolete: its class has been redefined';
    for (const lock of frame.locks ?? []) {
      const what =
        lock.how === CLASS_INITIALIZATION ? lock.class?.replace('java.lang.Class for ', '') : objectText(lock);
      yield `\t- ${lock.how}${lock.how === 'parking to wait for' ? ' ' : ''} ${what}`;
    }
    for (const local of frame.locals ?? []) {
      const text = localText(local);
      yield `\t    ${local.name} = ${text}${local.address && !text.includes(local.address) ? ` <${local.address}>` : ''}`;
    }
    if (frame.repeats)
      yield `\t- ${frame.cycle === 1 ? 'that frame is' : `those ${frame.cycle} frames are`} there ${frame.repeats} times`;
  }
}
