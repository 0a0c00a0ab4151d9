// A one-line text input, with history and completion.

export interface PromptSpec {
  readonly prefix: string;
  readonly initial: string;
  /** Earlier entries, oldest first. */
  readonly history?: readonly string[];
  /** The words that could end this text. */
  readonly complete?: (text: string) => string[];
  onChange?(text: string): void;
  onSubmit?(text: string): void;
}

/** One line being typed. */
export class Prompt {
  text: string;
  private recalled: number;
  /** Repeated Tabs go through the completions of what was typed before the first. */
  private cycle: { stem: string; words: string[]; index: number } | undefined;

  constructor(readonly spec: PromptSpec) {
    this.text = spec.initial;
    this.recalled = spec.history?.length ?? 0;
  }

  /** Whether it is showing an entry from the history. */
  get isRecalling(): boolean {
    return this.recalled < (this.spec.history?.length ?? 0);
  }

  get suggestions(): string[] {
    return this.cycle?.words ?? this.spec.complete?.(this.text) ?? [];
  }

  /** Takes a key, and says whether the prompt stays open. */
  press(key: string): boolean {
    const { history = [] } = this.spec;
    if (key === 'tab') this.completeWord();
    else this.cycle = undefined;
    if (key === 'enter') this.spec.onSubmit?.(this.text);
    else if (key === 'escape' || key === 'ctrl-u') this.text = '';
    else if (key === 'backspace') this.text = [...this.text].slice(0, -1).join('');
    else if (key === 'ctrl-w') this.text = this.text.replace(/\S*\s*$/, '');
    else if ((key === 'up' || key === 'down') && history.length > 0) {
      this.recalled = Math.max(0, Math.min(history.length, this.recalled + (key === 'up' ? -1 : 1)));
      this.text = history[this.recalled] ?? '';
    } else if ([...key].length === 1) this.text += key;
    this.spec.onChange?.(this.text);
    return key !== 'enter' && key !== 'escape';
  }

  private completeWord(): void {
    this.cycle ??= { stem: this.text.replace(/\S*$/, ''), words: this.suggestions, index: 0 };
    const { stem, words } = this.cycle;
    if (words.length > 0) this.text = stem + words[this.cycle.index++ % words.length];
  }
}
