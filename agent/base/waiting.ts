// Waiting in synchronous code.

const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));

/** A steady clock for code that every command runs. The first use of `performance` would load a dozen of Node's modules. */
export const uptimeMs = (): number => 1000 * process.uptime();

export function sleep(milliseconds: number): void {
  Atomics.wait(NEVER_NOTIFIED, 0, 0, milliseconds);
}

/** Waits until the condition is true, and gives false if that takes longer than this. */
export function waitUntil(condition: () => boolean, milliseconds: number): boolean {
  for (const end = uptimeMs() + milliseconds; !condition(); sleep(1)) if (uptimeMs() > end) return false;
  return true;
}
