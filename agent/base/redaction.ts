// What a redacted image says about itself, and how a value that it has lost is shown.

import { ImageError } from './errors.js';

export const REDACTED = '<redacted>';

/** A redacted value is stored as zero. This tells which zeros are true values. */
export interface Redaction {
  /** The primitive fields that were kept in every object, each as its class's internal name, a dot and its own name. */
  readonly fields: readonly string[];
  /** What --keep named. */
  readonly keep: readonly string[];
  readonly keepNumbers: boolean;
}

export const redactedError = (what: string, address?: number): ImageError =>
  new ImageError('redacted', `${what} is redacted; use the original image`, address);

/** For a question that is all about what redaction removes. */
export function refuseIfRedacted(redaction: Redaction | undefined, what: string): void {
  if (redaction) throw new ImageError('unsupported', `this image is redacted, so ${what}; use the original image`);
}

/** Gives REDACTED in place of a value that the image has lost. */
export function orRedacted<T>(read: () => T): T | typeof REDACTED {
  try {
    return read();
  } catch (error) {
    if (error instanceof ImageError && error.kind === 'redacted') return REDACTED;
    throw error;
  }
}
