// `npm run picture` draws docs/inspector.svg from the built inspector, as tmux shows it.
import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DEMO } from '../test/support/cli.ts';
import { ROOT } from '../test/support/jdks.ts';
import { TmuxPane } from '../test/support/tmux.ts';

const [COLUMNS, ROWS, CELL_WIDTH, CELL_HEIGHT, MARGIN] = [80, 24, 8.4, 17, 12];
const [PAPER, INK] = ['#16181d', '#d8dee9'];
const COLOURS = { 31: '#f2777a', 32: '#99cc99', 34: '#6cb6ff', 35: '#cc99cc' };
const SCENES = [
  [[[], /findings, gravest first/]],
  [[['Enter'], /at Shop\.audit/]],
  [[['3', ':', 'shopse'], /› class/]],
  [
    [['Escape'], /^(?!.*› class).*is alive/s],
    [['5'], /1 cell = \d+ cards/],
    [['Enter'], /1 cell = \d cards/],
  ],
];
const PANEL = { width: COLUMNS * CELL_WIDTH + 2 * MARGIN, height: (ROWS - 1) * CELL_HEIGHT + 2 * MARGIN };

const STYLE_CODES = {
  0: { bold: false, dim: false, inverse: false, colour: INK },
  1: { bold: true },
  2: { dim: true },
  7: { inverse: true },
  39: { colour: INK },
};

function* shapesOf(capture) {
  let [style, row, column] = [STYLE_CODES[0], 0, 0];
  for (const [, codes, text] of capture.matchAll(/\p{Cc}\[([\d;]*)m|(\n| +|[^\p{Cc} ]+)/gu)) {
    for (const code of codes?.split(';') ?? [])
      style = { ...style, ...STYLE_CODES[code], ...(COLOURS[code] && { colour: COLOURS[code] }) };
    if (text === '\n') [row, column] = [row + 1, 0];
    if (!text || text === '\n') continue;
    const [x, y, width] = [column * CELL_WIDTH, row * CELL_HEIGHT, text.length * CELL_WIDTH].map(
      (value) => +value.toFixed(1),
    );
    column += text.length;
    if (style.inverse)
      yield `<rect x="${x}" y="${y}" width="${width + 0.5}" height="${CELL_HEIGHT}" fill="${style.colour}"/>`;
    const look = `fill="${style.inverse ? PAPER : style.colour}"${style.bold ? ' font-weight="bold"' : ''}${style.dim ? ' opacity=".6"' : ''}`;
    if (text.trim())
      yield `<text x="${x}" y="${y + 13}" textLength="${width}" ${look}>${text.replace(/[<&>]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</text>`;
  }
}

export default async function main() {
  const pane = new TmuxPane([DEMO.before, DEMO.after], COLUMNS, ROWS);
  const panels = [];
  try {
    for (const [index, steps] of SCENES.entries()) {
      for (const [keys, expected] of steps) await pane.press(keys, expected);
      const [x, y] = [(index % 2) * (PANEL.width + MARGIN), (index >> 1) * (PANEL.height + MARGIN)];
      panels.push(
        `<rect x="${x}" y="${y}" width="${PANEL.width}" height="${PANEL.height}" rx="8" fill="${PAPER}"/>`,
        `<g transform="translate(${x + MARGIN} ${y + MARGIN})">${[...shapesOf(pane.tmux('capture-pane', '-p', '-e'))].join('')}</g>`,
      );
    }
  } finally {
    pane.close();
    rmSync(dirname(pane.socket), { recursive: true });
  }
  const box = `0 0 ${2 * PANEL.width + MARGIN} ${2 * PANEL.height + MARGIN}`;
  const head = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="${box}" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="14">`;
  writeFileSync(
    join(ROOT, 'docs/inspector.svg'),
    [
      head,
      '<title>The findings, a deadlock, the palette and the card map of the demo images</title>',
      ...panels,
      '</svg>\n',
    ].join('\n'),
  );
}
