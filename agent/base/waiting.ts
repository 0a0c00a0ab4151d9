// Waiting in synchronous code.

const NEVER_NOTIFIED = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));

export function sleep(milliseconds: number): void {
  Atomics.wait(NEVER_NOTIFIED, 0, 0, milliseconds);
}

/** Waits until the condition is true, and gives false if that takes longer than this. */
export function waitUntil(condition: () => boolean, milliseconds: number): boolean {
  for (const end = performance.now() + milliseconds; !condition(); sleep(1)) if (performance.now() > end) return false;
  return true;
}
