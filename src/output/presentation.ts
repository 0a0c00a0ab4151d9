// The output formats, and the options that say how an answer is shown.

export const FORMATS = ['table', 'json', 'jsonl', 'csv', 'markdown'] as const;
export type Format = (typeof FORMATS)[number];

export interface Presentation {
  readonly format?: Format;
  readonly limit?: number;
}
