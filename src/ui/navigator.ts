// Keeps track of where the user is in the inspector, and of the bookmarks.

import { visible } from '../queries/text.js';
import { SECTIONS, sectionOf, VIEWS, type View } from './navigation.js';
import type { Host, Screen } from './screen.js';

export interface Bookmark {
  readonly label: string;
  readonly view: View;
  readonly stack: readonly Screen[];
}

/** Where the user is. Each view keeps its own stack of screens, and each section the view that was last shown. */
export class Navigator {
  view: View = VIEWS[0];
  readonly marks: Bookmark[] = [];
  private readonly stacks = new Map<View, Screen[]>();
  private readonly lastViews = new Map<string, View>();

  constructor(private readonly host: Host) {}

  get stack(): Screen[] {
    if (!this.stacks.has(this.view)) this.stacks.set(this.view, [this.view.create(this.host)]);
    return this.stacks.get(this.view) as Screen[];
  }

  get screen(): Screen {
    return this.stack[this.stack.length - 1];
  }

  /** Choosing the view that is already shown goes back to its first screen. */
  show(view: View): void {
    if (view === this.view) this.stack.length = 1;
    this.view = view;
    this.lastViews.set(sectionOf(view), view);
  }

  showSection(name: string): void {
    this.show(this.lastViews.get(name) ?? SECTIONS[name][0]);
  }

  /** Past a section's last view comes the next section's first. */
  nextView(step: number): void {
    this.show(VIEWS[(VIEWS.indexOf(this.view) + step + VIEWS.length) % VIEWS.length]);
  }

  /** Marks the screen, or removes its mark. Returns whether it is now marked. */
  toggleMark(): boolean {
    const index = this.marks.findIndex(({ stack }) => stack.at(-1) === this.screen);
    if (index >= 0) this.marks.splice(index, 1);
    else this.marks.unshift({ label: trailOf(this.stack), view: this.view, stack: [...this.stack] });
    return index < 0;
  }

  returnTo({ view, stack }: Bookmark): void {
    this.show(view);
    this.stacks.set(view, [...stack]);
  }
}

export const trailOf = (stack: readonly Screen[]): string => stack.map(({ title }) => visible(title)).join(' › ');
