// Follows the control flow of compiled aarch64 methods, as a second opinion on how much of a frame each instruction has.
import { allBlobs } from '../../agent/hotspot/code/code-cache.ts';
import { withDisassembler } from '../../agent/process/disassembly/disassembler.ts';

const numberIn = (text) => Math.abs(Number(/#-?(\w+)/.exec(text)?.[1] ?? 0));

/** `isInLink` says that x30 has the return address, and `isStored` that the frame has it. */
function after(state, text) {
  const moved = (by) => ({ ...state, height: state.height + by });
  if (/^sub sp, sp, #/.test(text)) return moved(numberIn(text));
  if (/^add sp, sp, #/.test(text)) return moved(-numberIn(text));
  const direction = Number(/\[sp, #-\w+\]!/.test(text)) - Number(/\[sp\], #/.test(text));
  const next = direction === 0 ? state : moved(direction * numberIn(text));
  if (text.startsWith('stp x29, x30')) return { ...next, isStored: true };
  if (text.startsWith('ldp x29, x30')) return { ...next, isInLink: true };
  return /^blr? /.test(text) ? { ...next, isInLink: false } : next;
}

function statesOf(instructions) {
  const texts = new Map(instructions.map(({ address, text }) => [address, text]));
  const states = new Map();
  const pending = [[instructions[0].address, { height: 0, isInLink: true, isStored: false }]];
  while (pending.length > 0) {
    const [address, state] = pending.pop();
    const text = texts.get(address);
    if (text === undefined || states.has(address) || /^(\.byte|udf|brk|dcps|hlt)/.test(text)) continue;
    states.set(address, state);
    const next = after(state, text);
    if (/^(b|b\.\w+|[ct]bn?z) /.test(text)) pending.push([Number(text.split('#').at(-1)), next]);
    // Some calls never return, so what follows a call is believed only if nothing else leads there.
    if (/^blr? /.test(text)) pending.unshift([address + 4, next]);
    else if (!/^(b |br |ret)/.test(text)) pending.push([address + 4, next]);
  }
  return states;
}

/** It passes over the places at which a collector's barrier has pushed registers below the frame. */
export function checkPartialFrames(vm) {
  const { cpu } = vm.image.core;
  const totals = { places: 0, faults: [] };
  withDisassembler(cpu, (decode) => {
    for (const { blob } of allBlobs(vm)) {
      if (!blob.isMethod || blob.isNativeWrapper) continue;
      const instructions = decode(blob.code.start, vm.memory.bytes(blob.code.start, blob.code.end - blob.code.start));
      for (const [pc, state] of statesOf(instructions)) {
        if (state.height > blob.frameSize) continue;
        const { height, saved } = cpu.code.partialFrameAt(vm.memory, blob, pc) ?? { height: blob.frameSize };
        const index = (pc - blob.code.start) / 4;
        const texts = instructions.slice(Math.max(0, index - 4), index + 1).map(({ text }) => text);
        if (height !== state.height || !(saved === 'nothing' ? state.isInLink : state.isStored))
          totals.faults.push(`${height} and ${saved} for ${JSON.stringify(state)} at the last of: ${texts.join('; ')}`);
        totals.places++;
      }
    }
  });
  return totals;
}
