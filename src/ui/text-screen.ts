// A screen of fixed text, such as the help.

import type { Question } from '../service/protocol.js';
import type { Line } from './lines.js';
import { ARROWS, type Binding, type Screen } from './screen.js';

/** Lines that only scroll. */
export class TextScreen implements Screen {
  position = '';
  private top = 0;
  private height = 1;
  private shown: Line[] = [];

  constructor(
    readonly title: string,
    private readonly lines: (width: number) => Line[],
    private readonly keys: () => Binding[] = () => [],
    readonly subject?: Question,
  ) {}

  bindings(): Binding[] {
    const scroll = (label: string, keys: readonly string[], by: number): Binding => ({
      keys,
      label,
      isMinor: true,
      run: () => {
        this.top += by;
      },
    });
    const far = Number.MAX_SAFE_INTEGER;
    return [
      ...this.keys(),
      scroll('up', ARROWS.up, -1),
      scroll('down', ARROWS.down, 1),
      scroll('page up', ['pageUp'], -this.height),
      scroll('page down', ['pageDown'], this.height),
      scroll('top', ['home', 'g'], -far),
      scroll('bottom', ['end', 'G'], far),
    ];
  }

  update(width: number, height: number): void {
    const lines = this.lines(width);
    this.height = height;
    this.top = Math.max(0, Math.min(this.top, lines.length - height));
    this.position = lines.length > height ? `lines ${this.top + 1}-${this.top + height} of ${lines.length}` : '';
    this.shown = lines.slice(this.top, this.top + height);
  }

  render(): Line[] {
    return this.shown;
  }
}
