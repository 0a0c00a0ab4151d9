// Turns machine code into text, with Capstone. That loads asynchronously and this library cannot wait, so it runs in a thread.

import type { Address } from '../../base/address.js';
import type { PoolJobName } from '../../io/pool-job.js';
import { WorkerPool } from '../../io/worker-pool.js';
import type { Arch, Instruction } from '../arch/arch.js';

export const DISASSEMBLE: PoolJobName = { id: 'disassemble', program: 'disassembler-thread.cjs' };

export interface Code {
  readonly cpu: Arch['name'];
  readonly address: Address;
  readonly bytes: Uint8Array;
}

export type Decoded = { readonly size: number; readonly text: string }[];

export type Decode = (address: Address, bytes: Uint8Array) => Instruction[];

/** Capstone's text for bytes that are no instruction that it knows. */
export const isUndecoded = ({ text }: Instruction): boolean => text.startsWith('.byte');

export function withDisassembler<T>({ name: cpu }: Arch, use: (decode: Decode) => T): T {
  const pool = new WorkerPool<Code, Decoded>(DISASSEMBLE, 1);
  try {
    return use((address, bytes) => {
      pool.submit({ cpu, address, bytes });
      let end = 0;
      return pool.take().map(({ size, text }) => {
        end += size;
        return { address: address + end - size, bytes: bytes.subarray(end - size, end), text };
      });
    });
  } finally {
    pool.close();
  }
}
