// The screens that list classes, and a class's methods.

import { listingLines } from '../../queries/classes-and-code/methods.js';
import type { Row } from '../../queries/columns.js';
import { visible } from '../../queries/text.js';
import type { Line } from '../lines.js';
import { plain, wrapped } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import type { Binding, Host, Screen } from '../screen.js';
import { notice, opens, pageOf } from '../screen.js';
import { TextScreen } from '../text-screen.js';

function bytecodeScreen(host: Host, { klass, method, signature }: Row): Screen {
  const question = { query: 'methods', args: { class: `${klass}`, method: `${method}${signature}`, bytecode: true } };
  const lines = (width: number): Line[] => {
    const reply = host.load(question);
    const page = pageOf(reply);
    if (!page) return notice(reply, width);
    const problems = page.problems.flatMap(({ message }) => wrapped(`! ${visible(message)}`, width, { colour: 'red' }));
    return [
      ...problems,
      ...page.rows.flatMap((row) =>
        [...listingLines(row)].map((line) => plain(` ${visible(line).replace(/ {3,}(?=\/\/)/, ' ')}`)),
      ),
    ];
  };
  return new TextScreen(`${method}`, lines, undefined, question);
}

/** `klass` is an address, since several loaders may have a class of one name. */
function methodsScreen(host: Host, name: string, klass: string): Screen {
  return new ListScreen(host, {
    title: `methods of ${name}`,
    question: { query: 'methods', args: { class: klass } },
    columns: () => [
      'method',
      'signature',
      'tier',
      { key: 'invocations', title: 'calls' },
      { key: 'codeBytes', title: 'code' },
    ],
    enter: { label: 'bytecode', open: (row) => bytecodeScreen(host, row) },
    empty: 'It declares no methods.',
  });
}

export function classesScreen(host: Host): Screen {
  return new ListScreen(host, {
    title: 'Classes',
    question: { query: 'classes' },
    columns: () => ['class', 'loader', 'archive', 'klass'],
    enter: { label: 'methods', open: (row) => methodsScreen(host, `${row.class}`, `${row.klass}`) },
    keys: (row) =>
      row
        ? [
            opens(host, 'i', 'instances', () => host.destinations.instances(`${row.class}`)),
            ...classKeys(host, `${row.class}`, `${row.klass}`),
          ]
        : [],
  });
}

function staticsScreen(host: Host, className: string, klass: string): Screen {
  return new ListScreen(host, {
    title: `statics of ${className}`,
    question: { query: 'statics', args: { class: klass } },
    objectOf: (row) => row.address,
    empty: 'It has no static fields.',
  });
}

/** The keys that act on a class. Without the Klass's address, they act on every class of that name. */
export const classKeys = (host: Host, name: string, klass: string = name): Binding[] => [
  opens(host, 'f', 'static fields', () => staticsScreen(host, name, klass)),
  opens(host, 'M', 'methods', () => methodsScreen(host, name, klass)),
];
