// The conditions of `snapshot --when`, such as heap>80%, as they are typed.

import { badInput, type ImageError } from '../../base/errors.js';
import { MIB } from '../../base/figures.js';

const EXAMPLES = {
  heap: 'heap>80% or heap>2g',
  rss: 'rss>90% or rss>4g',
  cpu: 'cpu>95%',
  threads: 'threads>2000 or threads>90%',
  fds: 'fds>90% or fds>5000',
} as const;

export type Quantity = keyof typeof EXAMPLES;

export interface Condition {
  /** As it was typed, without blanks and in lower case. */
  readonly text: string;
  readonly quantity: Quantity;
  /** In bytes, or as a count, unless it is in percent. */
  readonly bound: number;
  readonly isPercent: boolean;
  readonly includesBound: boolean;
}

const UNITS = 'kmgt';
const isQuantity = (name: string): name is Quantity => Object.hasOwn(EXAMPLES, name);

export const isSize = (quantity: Quantity): boolean => quantity === 'heap' || quantity === 'rss';

export function parseCondition(typed: string): Condition {
  const text = typed.replace(/\s+/g, '').toLowerCase();
  const refusal = (cause: string): ImageError => badInput(`"${typed}" is not a condition: ${cause}`);
  const [, quantity = '', rest] = /^([a-z]*)(.*)$/s.exec(text) ?? [];
  if (!isQuantity(quantity)) throw refusal(`it starts with one of ${Object.keys(EXAMPLES).join(', ')}, as in heap>80%`);
  const remedy = `write it as in ${EXAMPLES[quantity]}`;
  if (rest === '') throw refusal(`${remedy}, in quotes, since a shell takes > for a redirection`);
  const [, equals, digits, percent, unit] = /^>(=?)(\d+\.?\d*|\.\d+)(?:(%)|([kmgt])(?:i?b)?)?$/.exec(rest) ?? [];
  if (digits === undefined || (unit && !isSize(quantity))) throw refusal(remedy);
  const bound = Number(digits) * 1024 ** (unit ? UNITS.indexOf(unit) + 1 : 0);
  if (isSize(quantity) && !percent && !unit && bound < MIB) throw refusal(`the number needs % or a unit; ${remedy}`);
  return {
    text,
    quantity,
    bound,
    isPercent: percent !== undefined || quantity === 'cpu',
    includesBound: equals !== '',
  };
}
