// The palette: a prompt that offers matching views, commands and classes as the user types.

import { completions } from '../cli/completions.js';
import { QUERIES } from '../queries/index.js';
import { visible } from '../queries/text.js';
import { looksLikeAddress } from './command-line.js';
import { fuzzyScorer } from './fuzzy.js';
import { cut, type Line, plain, span } from './lines.js';
import { Prompt } from './prompt.js';

export interface Entry {
  readonly kind: 'mark' | 'screen' | 'command' | 'class';
  readonly name: string;
  readonly about?: string;
  readonly alias?: string;
  /** Acts on the entry. If it needs an argument, it returns the text for the user to go on from. */
  choose(): unknown;
}

export interface PaletteSpec {
  readonly prefix: string;
  readonly entries: readonly Entry[];
  /** Earlier lines, oldest first. */
  readonly history?: string[];
  /** Undefined while they are on their way. There can be tens of thousands, so they become entries only if they match. */
  readonly classNames?: () => readonly string[] | undefined;
  readonly classEntry?: (name: string) => Entry;
  /** For a line that is no entry: an address, or a command with arguments. */
  readonly onLine?: (text: string) => void;
}

const MOST_CLASSES = 50;
const SHORTEST_CLASS_SEARCH = 2;
/**
 * The score of a match in a description. It ranks below a name that has the words, and above one that only has their
 * letters in order.
 */
const IN_DESCRIPTION = 3.5;

/** A prompt with a list of what it could mean. */
export class Palette {
  readonly prompt: Prompt;
  private matches: Entry[] = [];
  private matched: { text?: string; hadClasses?: boolean } = {};
  private cursor = 0;

  constructor(private readonly spec: PaletteSpec) {
    const complete = (text: string): string[] =>
      this.isLine ? completions(text.trimStart().split(/\s+/), { commands: [] }) : [];
    this.prompt = new Prompt({ prefix: spec.prefix, initial: '', history: spec.history, complete });
  }

  /** Whether the text is a command or an address, to be run as typed and not matched against entries. */
  private get isLine(): boolean {
    const text = this.prompt.text.trimStart();
    const [first] = text.split(/\s/);
    const isCommand = first !== text && QUERIES.some(({ name }) => name === first);
    return (
      this.spec.onLine !== undefined && (isCommand || looksLikeAddress(text.trim()) || /^q(uit)?!?$/.test(text.trim()))
    );
  }

  /** Takes a key, and says whether the palette stays open. */
  press(key: string): boolean {
    this.update();
    const { prompt, matches } = this;
    const entry = matches.at(this.cursor);
    if (key === 'enter') return this.submit(entry);
    const isListKey = key === 'down' ? !prompt.isRecalling : key === 'up' && this.cursor > 0;
    if (isListKey) this.cursor = Math.max(0, Math.min(matches.length - 1, this.cursor + (key === 'down' ? 1 : -1)));
    else if (key === 'tab' && entry) prompt.text = entry.kind === 'screen' ? entry.name.toLowerCase() : entry.name;
    else if (key !== 'up' || prompt.text === '' || prompt.isRecalling) return prompt.press(key);
    return true;
  }

  update(): void {
    const text = this.prompt.text.trim();
    const classNames = this.spec.classNames?.();
    const hadClasses = classNames !== undefined;
    if (this.matched.text === this.prompt.text && this.matched.hadClasses === hadClasses) return;
    if (this.matched.text !== this.prompt.text) this.cursor = 0;
    this.matched = { text: this.prompt.text, hadClasses };
    this.matches = this.isLine ? [] : this.search(text, classNames ?? []);
  }

  /** No list is drawn while the text is a command or an address. */
  render(width: number, height: number): Line[] {
    if (this.isLine) return [];
    const room = Math.min(height - 1, Math.max(1, this.matches.length));
    const top = Math.max(0, this.cursor - room + 1);
    const rows = this.matches.slice(top, top + room).map(({ kind, name, about }, index): Line => {
      const inverse = top + index === this.cursor || undefined;
      const shown = about ? visible(name).padEnd(11) : cut(visible(name), width - 12, true);
      return [
        span(inverse ? '› ' : '  ', { bold: true }),
        span(kind.padEnd(9), { dim: true }),
        span(shown, { inverse, bold: true }),
        span(about ? ` ${about}` : ''),
      ];
    });
    const lack =
      this.spec.classNames && !this.matched.hadClasses ? 'The classes are still being read.' : 'Nothing matches.';
    const hint = '─ ↑↓ choose · Enter open · Tab fill in · Esc close ';
    return [
      plain(hint.padEnd(width, '─'), { dim: true }),
      ...(rows.length > 0 ? rows : [plain(`  ${lack}`, { dim: true })]),
    ];
  }

  private search(text: string, classNames: readonly string[]): Entry[] {
    const { entries, classEntry } = this.spec;
    if (text === '') return [...entries];
    const scoreOf = fuzzyScorer(text);
    const scored = entries.map((entry) => {
      const isDescribed =
        text.length > SHORTEST_CLASS_SEARCH && entry.about?.toLowerCase().includes(text.toLowerCase());
      return {
        entry,
        score: Math.min(
          scoreOf(entry.name),
          scoreOf(entry.alias ?? ''),
          isDescribed ? IN_DESCRIPTION : Number.POSITIVE_INFINITY,
        ),
      };
    });
    const classes: { name: string; score: number }[] = [];
    for (const name of text.length < SHORTEST_CLASS_SEARCH ? [] : classNames) {
      const score = scoreOf(name);
      if (Number.isFinite(score)) classes.push({ name, score });
    }
    classes.sort((a, b) => a.score - b.score || a.name.length - b.name.length);
    if (classEntry)
      for (const { name, score } of classes.slice(0, MOST_CLASSES)) scored.push({ entry: classEntry(name), score });
    return scored
      .filter(({ score }) => Number.isFinite(score))
      .sort((a, b) => a.score - b.score)
      .map(({ entry }) => entry);
  }

  private submit(entry: Entry | undefined): boolean {
    const { history, onLine } = this.spec;
    const text = this.prompt.text.trim();
    const more = entry?.choose();
    if (typeof more === 'string') {
      this.prompt.text = more;
      return true;
    }
    if (text !== '' && history?.at(-1) !== text) history?.push(text);
    if (!entry && text !== '') onLine?.(text);
    return false;
  }
}
