// The lines around a screen: header, tabs, breadcrumb, footer and help.

import { basename } from 'node:path';
import { cellText, visible } from '../queries/text.js';
import type { Page } from '../service/protocol.js';
import { cut, type Line, pad, plain, type Span, span, widthOf } from './lines.js';
import { SECTIONS, sectionOf, type View } from './navigation.js';
import { trailOf } from './navigator.js';
import type { Prompt } from './prompt.js';
import type { Binding, Host, Screen } from './screen.js';

const KEY_NAMES: Record<string, string> = {
  up: '↑',
  down: '↓',
  left: '←',
  right: '→',
  enter: 'Enter',
  escape: 'Esc',
  tab: 'Tab',
  pageUp: 'PgUp',
  pageDown: 'PgDn',
  home: 'Home',
  end: 'End',
  ' ': 'Space',
  'shift-tab': 'Shift-Tab',
};

const keyName = (key: string): string => KEY_NAMES[key] ?? key;

function warningOf(info: Page | undefined): string {
  if (info?.problems.length) return `  ! ${[...new Set(info.problems.map((problem) => problem.kind))].join(', ')}`;
  if (info?.summary.collecting) return '  ! in a collection';
  return info?.summary.untested ? '  ! untested JDK' : '';
}

export function headerLine({ current, before }: Host['images'], info: Page | undefined, width: number): Line {
  const { release, collector, generational } = info?.summary ?? {};
  const kind = generational && /Z|Shen/.test(`${collector}`) ? `generational ${collector}` : cellText(collector);
  const facts = release ? `  JDK ${cellText(release).replace(/[-+].*/, '')}  ${kind}` : '';
  const warning = warningOf(info);
  const images = [before, current].flatMap((path) => (path === undefined ? [] : [visible(basename(path))])).join(' → ');
  return [
    span(' coldspot ', { inverse: true, bold: true }),
    span(` ${cut(images, width - 12 - facts.length - warning.length)}`, { bold: true }),
    span(facts),
    span(visible(warning), { colour: 'red', bold: true }),
  ];
}

export function sectionLine(view: View): Line {
  return Object.keys(SECTIONS).flatMap((name, index) =>
    name === sectionOf(view)
      ? [span(`[${index + 1} ${name}]`, { inverse: true, bold: true })]
      : [span(` ${index + 1} `, { colour: 'blue', bold: true }), span(`${name} `)],
  );
}

/** The section's views or, below the first screen of one, the way there. */
export function breadcrumbLine(view: View, stack: readonly Screen[], width: number): Line {
  const position = stack.at(-1)?.position ?? '';
  const viewSpan = ({ name }: View): Span =>
    name === view.name ? span(`[${name}]`, { bold: true, colour: 'blue' }) : span(` ${name} `);
  const trail = (): Span =>
    span(cut(trailOf(stack), width - 8 - Math.min(widthOf(position), width >> 1), true), { bold: true });
  const left = stack.length === 1 ? SECTIONS[sectionOf(view)].map(viewSpan) : [trail()];
  const room = width - 3 - left.reduce((sum, { text }) => sum + widthOf(text), 0);
  const right = position && ` ${cut(position, room - 4)} ─`;
  return [
    span('─ ', { dim: true }),
    ...left,
    span(` ${'─'.repeat(Math.max(0, room - 1 - widthOf(right)))}${right}`, { dim: true }),
  ];
}

/** As many of the screen's keys as fit, and then the ones that must always be seen. */
export function footerLine(bindings: readonly Binding[], always: readonly Binding[], width: number): Line {
  const hint = ({ keys, label }: Binding): Line => [
    span(` ${keyName(keys[0])}`, { bold: true, colour: 'blue' }),
    span(` ${label} `),
  ];
  const lengthOf = (line: Line): number => line.reduce((sum, { text }) => sum + text.length, 0);
  const tail = always.flatMap(hint);
  let room = width - lengthOf(tail);
  const shown = bindings
    .filter(({ isMinor }) => !isMinor)
    .map(hint)
    .filter((line) => {
      room -= lengthOf(line);
      return room >= 0;
    });
  return [...shown.flat(), ...tail];
}

export function promptLine({ spec, text, suggestions }: Prompt, width: number): Line {
  return [
    span(spec.prefix + cut(visible(text), width - 4, true)),
    span('▏', { bold: true }),
    span(suggestions.length > 0 ? `  Tab: ${suggestions.join(' ')}` : '', { dim: true }),
  ];
}

export function helpLines(sections: Record<string, readonly Binding[]>, width: number): Line[] {
  const entry = ({ keys, label }: Binding): Line => [
    span(pad(`   ${keys.map(keyName).join(' ').replaceAll('ctrl-', '^')}`, Math.min(24, width >> 2)), {
      colour: 'blue',
      bold: true,
    }),
    span(pad(` ${label}`, (width >> 1) - Math.min(24, width >> 2) - 1)),
  ];
  return Object.entries(sections).flatMap(([title, bindings]) => {
    const half = Math.ceil(bindings.length / 2);
    const pairs = bindings
      .slice(0, half)
      .map((binding, index) => [...entry(binding), ...(bindings[half + index] ? entry(bindings[half + index]) : [])]);
    return [plain(` ${visible(title)}`, { bold: true }), ...pairs, []];
  });
}
