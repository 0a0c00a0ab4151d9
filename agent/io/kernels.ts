// Loads the kernels: the hottest loops, which are written in AssemblyScript, in the files named *.kernel.ts, and built into one
// WebAssembly module. A kernel keeps no state of its own, and works in a memory that JavaScript lays out.

import { alignUp } from '../base/address.js';
import { programFile } from './program-files.js';

/** Each takes and gives numbers. An array is passed as its `byteOffset`. */
export type Kernels = Readonly<Record<string, (...numbers: number[]) => number>>;

interface ArrayType<T> {
  new (buffer: ArrayBuffer, byteOffset: number, length: number): T;
  readonly BYTES_PER_ELEMENT: number;
}

/** The type and the length of each array. */
export type ArrayPlan = Readonly<Record<string, readonly [ArrayType<unknown>, number]>>;
export type PlannedArrays<Plan extends ArrayPlan> = { readonly [Name in keyof Plan]: InstanceType<Plan[Name][0]> };

const WASM_PAGE = 1 << 16;
const CACHE_LINE = 64;

let compiled: object | undefined;

/** V8 reserves 10 GB of addresses around each memory, in place of checking bounds. A limit on addresses can forbid that. */
function newMemory(pages: number): { buffer: ArrayBuffer } {
  try {
    return new WebAssembly.Memory({ initial: pages, maximum: pages });
  } catch {
    const remedy = 'if "ulimit -v" sets a limit, lift it, or set NODE_OPTIONS=--disable-wasm-trap-handler';
    throw Object.assign(new Error(`no memory could be had for WebAssembly; ${remedy}`), { code: 'ENOMEM' });
  }
}

/** Gives the kernels, with a memory of their own that has these arrays in this order, all zeros. Each starts at a multiple of 64. */
export function withKernels<Plan extends ArrayPlan>(plan: Plan): { kernels: Kernels; arrays: PlannedArrays<Plan> } {
  compiled ??= new WebAssembly.Module(programFile('kernels.wasm'));
  let end = 0;
  const placed = Object.entries(plan).map(([name, [Type, length]]) => {
    const start = end;
    end = alignUp(start + length * Type.BYTES_PER_ELEMENT, CACHE_LINE);
    return { name, Type, start, length };
  });
  const pages = Math.ceil(end / WASM_PAGE);
  const memory = newMemory(pages);
  const { exports } = new WebAssembly.Instance(compiled, { env: { memory } });
  const arrays = placed.map(({ name, Type, start, length }) => [name, new Type(memory.buffer, start, length)]);
  return { kernels: exports as Kernels, arrays: Object.fromEntries(arrays) };
}
