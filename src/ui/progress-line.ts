// The line that shows how far a long query has got.

import type { Progress } from '../service/protocol.js';
import { bar, type Line, span } from './lines.js';

export function progressLine({ label, share }: Progress): Line {
  return [
    span(` ${bar(share, 20, '·')}`, { colour: 'blue' }),
    span(` ${Math.round(100 * share)}% ${label} `),
    span(' Esc', { bold: true, colour: 'blue' }),
    span(' cancel'),
  ];
}
