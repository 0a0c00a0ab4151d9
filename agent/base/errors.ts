// The errors that reading an image can give, and the limits on what an image may claim.

export type ErrorKind =
  /** The process had nothing at this address. */
  | 'unmapped'
  /** The process had memory here, but the image leaves it out. */
  | 'not-dumped'
  | 'truncated'
  /** The bytes are in a file that is gone, or is not the one that the process used. */
  | 'file-missing'
  /** The image was redacted, and this is among what it lost. */
  | 'redacted'
  | 'corrupt'
  | 'unsupported'
  | 'bad-input';

/** Every failure that the library expects. Its message names the cause and, where there is one, the remedy. */
export class ImageError extends Error {
  override readonly name = 'ImageError';

  constructor(
    readonly kind: ErrorKind,
    message: string,
    readonly address?: number,
  ) {
    super(message);
  }
}

// Unreadable memory never means "absent", so a failed read normally goes to a Task and makes the answer partial. The next
// three functions are the only ways to drop a failure. They all give undefined for it, and each name says why that is safe.

function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ImageError) return undefined;
    throw error;
  }
}

/** Tries a guess, such as whether some word points to a Klass. A failed read means that the guess was wrong. */
export const probe = unlessUnreadable;

/** Reads a detail that no answer rests on, such as the name beside an address. Without it the answer is still whole. */
export const forHint = unlessUnreadable;

/** Reads something whose failure is reported by other code, which reads it too for every answer that needs it. */
export const reportedElsewhere = unlessUnreadable;

const GAPS: readonly ErrorKind[] = ['not-dumped', 'truncated', 'file-missing'];

/** Whether a read failed because this image lacks memory that the process had. */
export const isGap = (error: unknown): error is ImageError => error instanceof ImageError && GAPS.includes(error.kind);

/**
 * Whether an error says that this JVM lacks a type, field or constant. That does not mean that a guess was wrong, so a
 * search must stop and report it.
 */
export const isUnknownLayout = (error: unknown): boolean =>
  error instanceof ImageError && error.kind === 'unsupported' && error.address === undefined;

/** Like `probe`, but it still throws if the JVM lacks a type, field or constant that the guess needed. */
export function probeAddress<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ImageError && !isUnknownLayout(error)) return undefined;
    throw error;
  }
}

export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return typeof (error as NodeJS.ErrnoException | undefined)?.code === 'string';
}

/** Bounds on what an image may claim, each well above any real core. docs/troubleshooting.md lists them. */
export const LIMITS = {
  segments: 4_000_000,
  'unpacked bytes': 2 ** 41,
  'bytes of notes': 1 << 30,
  'bytes of ELF symbols': 1 << 28,
  'bytes of one debug section': 4e9,
  'type database entries': 100_000,
  'hash buckets': 1 << 26,
  'entries in one chain': 1_000_000,
  'heap regions': 1 << 24,
  'heap bytes': 2 ** 45,
  classes: 5_000_000,
  'members of one class': 1 << 20,
  'blocks of handles': 1 << 26,
  monitors: 1 << 26,
  'dumps in one file': 10_000,
  threads: 1_000_000,
  'frames of one stack': 1_000_000,
} as const;

export function bounded(count: number, what: keyof typeof LIMITS): number {
  if (count >= 0 && count <= LIMITS[what]) return count;
  throw new ImageError('corrupt', `the image is damaged: it claims ${count} ${what}, and the limit is ${LIMITS[what]}`);
}

export const badInput = (message: string): ImageError => new ImageError('bad-input', message);

/** Gives undefined if a system call fails. It is for trying several paths one after another. */
export function attemptCall<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (isSystemError(error)) return undefined;
    throw error;
  }
}
