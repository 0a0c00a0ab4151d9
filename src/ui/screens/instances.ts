// The screen that lists the instances of a class.

import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { classText } from '../../queries/cells.js';
import { cellText } from '../../queries/text.js';
import { wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Binding, Host, Screen } from '../screen.js';
import { classKeys } from './classes.js';

/** The options of `objects`. */
type Asked = {
  readonly where?: string;
  readonly select?: string;
  readonly 'group-by'?: string;
  readonly subclasses?: boolean;
  readonly live?: boolean;
  readonly retained?: boolean;
};

const EXPRESSIONS = [
  { key: '=', option: 'where', label: 'where' },
  { key: '+', option: 'select', label: 'column' },
  { key: 'b', option: 'group-by', label: 'group by' },
] as const;
const SWITCHES = [
  { key: 'v', option: 'live', label: 'live only, or all' },
  { key: 'u', option: 'subclasses', label: 'with subclasses, or without' },
  { key: 't', option: 'retained', label: 'what they retain together' },
] as const;

export function instancesScreen(host: Host, className: string, asked: Asked = {}): Screen {
  const change = (options: Asked): void => host.replace(instancesScreen(host, className, { ...asked, ...options }));
  const isGrouped = asked['group-by'] !== undefined;
  const select = asked.select === undefined || isGrouped ? undefined : [asked.select];
  const keys: Binding[] = [
    ...EXPRESSIONS.map(({ key, option, label }) => ({
      keys: [key],
      label,
      isMinor: option !== 'where',
      run: () =>
        host.ask(`${label}: `, asked[option] ?? 'o.', (code) =>
          change({ [option]: /^(o\.)?$/.test(code.trim()) ? undefined : code }),
        ),
    })),
    ...SWITCHES.map(({ key, option, label }) => ({
      keys: [key],
      label,
      isMinor: true,
      run: () => change({ [option]: !asked[option] }),
    })),
  ];
  const terms = [
    ...SWITCHES.flatMap(({ option }) => (asked[option] ? option : [])),
    ...EXPRESSIONS.flatMap(({ option, label }) => (asked[option] ? `${label} ${cellText(asked[option])}` : [])),
  ];
  return new ListScreen(host, {
    title: classText(className),
    question: { query: 'objects', args: { class: className, ...asked, select } },
    header({ summary: { skippedAtNull, retained } }, width) {
      const skipped = skippedAtNull ? [`${grouped(Number(skippedAtNull))} skipped at a null`] : [];
      const together = retained === undefined ? [] : [`together they retain ${formatBytes(Number(retained))}`];
      return terms.length > 0 ? wrapped([...terms, ...together, ...skipped].join(' · '), width) : [];
    },
    columns: () =>
      isGrouped ? ['instances', 'bytes', 'key'] : ['address', 'bytes', 'retained', ...(select ?? ['class', 'value'])],
    enter: { label: 'open', open: ({ address }) => (address ? host.destinations.object(`${address}`) : undefined) },
    objectOf: (row) => row.address,
    keys: (row) => [...classKeys(host, className).map((key) => ({ ...key, isMinor: row !== undefined })), ...keys],
    empty: asked.where
      ? 'No instance matches. Press = to change the expression.'
      : 'It has no instances in this image.',
  });
}
