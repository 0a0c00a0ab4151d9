// The program of the thread that runs Capstone. It is bundled by itself, since few commands need it.

import load, { type Decoder } from '@alexaltea/capstone-js';
import { serveInPool } from '../io/pool-job.js';
import { programFile } from '../io/program-files.js';
import { type Code, type Decoded, DISASSEMBLE } from '../process/disassembly/disassembler.js';

let decoder: Decoder | undefined;

async function decoderFor(cpu: Code['cpu']): Promise<Decoder> {
  const capstone = await load({
    instantiateWasm: (imports, receive) =>
      receive(new WebAssembly.Instance(new WebAssembly.Module(programFile('capstone.wasm')), imports)),
  });
  const [arch, mode] =
    cpu === 'x86-64' ? [capstone.ARCH_X86, capstone.MODE_64] : [capstone.ARCH_ARM64, capstone.MODE_ARM];
  const made = new capstone.Capstone(arch, mode);
  // Otherwise it stops at the first bytes that are no instruction.
  made.option(capstone.OPT_SKIPDATA, capstone.OPT_ON);
  return made;
}

async function run({ cpu, address, bytes }: Code): Promise<Decoded> {
  decoder ??= await decoderFor(cpu);
  return decoder
    .disasm(bytes, address)
    .map(({ size, mnemonic, op_str }) => ({ size, text: `${mnemonic} ${op_str}`.trim() }));
}

void serveInPool([{ ...DISASSEMBLE, run }]);
