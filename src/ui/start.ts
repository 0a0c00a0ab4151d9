export const inspect = (..._a: unknown[]): number => 2;
