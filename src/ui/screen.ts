// What a screen of the inspector is, and what the inspector offers to it.

import { visible } from '../queries/text.js';
import type { Page, Progress, Question, Reply, Selection } from '../service/protocol.js';
import { type Line, plain, wrapped } from './lines.js';

export interface Binding {
  /** Characters, or names such as `enter` and `pageDown`. */
  readonly keys: readonly string[];
  readonly label: string;
  /** Shown in the help, but not in the footer. */
  readonly isMinor?: boolean;
  run(): void;
}

/** Where a link can lead. Screens link to each other through this, and so do not import each other. */
export interface Destinations {
  /** Whatever an address turns out to be. */
  address(address: string): Screen;
  object(address: string): Screen;
  instances(className: string): Screen;
  card(address: string): Screen;
  memory(address: string): Screen;
  /** The instructions there, or without an address those around the crash. */
  code(address?: string): Screen;
  struct(type: string, address?: string): Screen;
  symbol(name: string): Screen;
  retained(address: string): Screen;
  why(address: string): Screen;
  whyClass(className: string): Screen;
  referrers(address: string): Screen;
}

/** What the inspector offers to a screen. */
export interface Host {
  readonly images: { readonly current: string; readonly before?: string };
  readonly destinations: Destinations;
  /** The progress of the question that is being answered. */
  readonly progress?: Progress;
  /** Undefined while the reply is on its way; the screen is updated again when it comes. */
  load(question: Question, selection?: Selection): Reply | undefined;
  open(screen: Screen): void;

  /** Puts a screen in the place of the present one. */
  replace(screen: Screen): void;
  /** Lets the user type a text, which is handed over at each change. */
  edit(prefix: string, initial: string, onChange: (text: string) => void): void;
  /** Lets the user type a text, which is handed over at Enter. */
  ask(prefix: string, initial: string, onSubmit: (text: string) => void): void;
}

/** A screen keeps its own cursor, so going back finds it as it was left. */
export interface Screen {
  /** Its part of the breadcrumb. */
  readonly title: string;
  /** Where the cursor is, in a few words. */
  readonly position?: string;
  /** What it shows, for an export and for the command that gives the same. */
  readonly subject?: Question & Selection;
  bindings(): Binding[];
  /** Called after each key, answer and resize. It asks for what the screen needs, and settles the cursor and the scrolling. */
  update(width: number, height: number): void;
  /** Draws what `update` left, and changes nothing. */
  render(): Line[];
  /** Undoes something inside the screen, and says whether there was anything. */
  back?(): boolean;
}

export const pageOf = (reply: Reply | undefined): Page | undefined =>
  reply && 'page' in reply ? reply.page : undefined;

/** What a pane shows in place of an answer. */
export function notice(reply: Reply | undefined, width: number): Line[] {
  if (!reply) return [[], plain(' Loading…', { dim: true })];
  return [
    [],
    ...wrapped('error' in reply ? visible(reply.error) : 'Cancelled. Press R to ask again.', width, { colour: 'red' }),
  ];
}

export const ARROWS = { up: ['up', 'k'], down: ['down', 'j'], left: ['left', 'h'], right: ['right', 'l'] } as const;

/** A key that opens a screen. */
export function opens(host: Host, key: string, label: string, screen: () => Screen): Binding {
  return { keys: [key], label, run: () => host.open(screen()) };
}

export const largestOf = ({ rows }: Page, key: string): number =>
  Math.max(0, ...rows.map((row) => Math.abs(Number(row[key] ?? 0))));
