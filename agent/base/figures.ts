// Numbers as people read them.

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, Math.abs(bytes))) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${' KMGT'[power]}iB`;
}

/**
 * A number with commas between the thousands. Intl could do this, but it takes too long to load for the inspector's first
 * frame.
 */
export const grouped = (value: number): string =>
  Number.isInteger(value) ? String(value).replace(/\B(?=(\d{3})+$)/g, ',') : String(value);

export const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;

export const MIB = 2 ** 20;

export const plural = (count: number, noun: string): string => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
