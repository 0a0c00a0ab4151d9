// The screens that show what keeps an object alive, and what refers to it.

import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { classText, readableText } from '../../queries/cells.js';
import type { Row } from '../../queries/columns.js';
import { cellText } from '../../queries/text.js';
import { type Line, wrapped } from '../lines.js';
import { ListScreen, type ListSpec } from '../list-screen.js';
import type { Host, Screen } from '../screen.js';

/** A list in which each row is about an object, and says what leads to it. */
function holdersScreen(host: Host, spec: ListSpec): Screen {
  return new ListScreen(host, {
    enter: { label: 'open', open: ({ address }) => (address ? host.destinations.object(`${address}`) : undefined) },
    objectOf: ({ address }) => address,
    detail: ({ via, class: name }: Row, width): Line[] =>
      wrapped(`${cellText(via)}${name ? `: ${classText(name)}` : ''}`, width, { dim: true }).slice(0, 2),
    ...spec,
  });
}

export const whyScreen = (host: Host, address: string): Screen =>
  holdersScreen(host, {
    title: 'why',
    question: { query: 'why', args: { address } },
    header({ summary: { strength, live, reason, class: name, path } }, width) {
      if (strength === 'none') return [];
      const verdict = reason ? ` It is ${live ? 'live' : 'garbage'}: ${cellText(reason)}.` : '';
      return wrapped(
        `The shortest ${strength} path from a root to this ${classText(name)} is ${readableText(path, 'path')}.${verdict}`,
        width,
      );
    },
    columns: () => ['step', 'reference', 'class', 'address'],
    detail: ({ step, name, class: type }, width) =>
      wrapped(`${readableText(step, 'path')}: ${classText(type)}${name ? ` (${cellText(name)})` : ''}`, width, {
        dim: true,
      }).slice(0, 2),
    empty: 'It is garbage: no root leads to it.',
  });

export const whyClassScreen = (host: Host, className: string): Screen =>
  holdersScreen(host, {
    title: `why ${classText(className)}`,
    question: { query: 'why', args: { class: className } },
    header: ({ summary }, width) =>
      wrapped(
        `${grouped(Number(summary.instances))} live instances (${formatBytes(Number(summary.bytes))}), and ${grouped(Number(summary.garbage))} garbage. Paths from the roots:`,
        width,
      ),
    columns: () => ['instances', 'path', 'class'],
    empty: 'No instance is alive.',
  });

export const referrersScreen = (host: Host, address: string): Screen =>
  holdersScreen(host, {
    title: 'referrers',
    question: { query: 'referrers', args: { address } },
    header: ({ summary }, width) =>
      wrapped(`What points at this ${classText(summary.class)}, garbage included:`, width),
    empty: 'Nothing points at it.',
  });
