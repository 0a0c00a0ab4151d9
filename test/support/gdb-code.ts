// gdb as the oracle for instructions and source lines.
import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { ask, json } from './cli.ts';

/** For the block of an inlined function, gdb's symbol has the place of the call. */
const SCRIPT = `
import json, os, sys
def place(table, line): return "%s:%d" % (os.path.basename(table.filename), line) if table and line else None
def sources(pc):
    found = gdb.find_pc_line(pc)
    places, names = [place(found.symtab, found.line)], []
    try: block = gdb.block_for_pc(pc)
    except RuntimeError: block = None
    functions = []
    while block:
        if block.function: functions.append(block.function)
        block = block.superblock
    for inlined in functions[:-1]:
        names.append(inlined.print_name)
        places.append(place(inlined.symtab, inlined.line))
    return {"places": places, "names": names}
def listing(start, count):
    return [{"address": each["addr"], "size": each["length"], "text": each["asm"]} for each in gdb.selected_inferior().architecture().disassemble(start, count=count)]
asked = json.load(sys.stdin)
if "x86" in gdb.selected_inferior().architecture().name(): gdb.execute("set disassembly-flavor intel")
print("ANSWER", json.dumps({"sources": [sources(pc) for pc in asked["addresses"]], "listings": [listing(*each) for each in asked["listings"]]}))`;

/** `files` are a library, or a program and its core. Each of `listings` is a start and a count. */
export function askGdb(files, { addresses = [], listings = [] }, { gdb = 'gdb', settings = [] } = {}) {
  const commands = [...settings.flatMap((each) => ['-iex', each]), '-ex', `python exec(${JSON.stringify(SCRIPT)})`];
  const text = execFileSync(gdb, ['-batch', '-nx', ...commands, ...files], {
    input: JSON.stringify({ addresses, listings }),
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: 1 << 28,
  });
  return JSON.parse(/^ANSWER (.*)/m.exec(text)[1]);
}

export const placeOf = ({ file, line }) => (file && line ? `${file}:${line}` : null);

/** Without what the two tools only spell differently. */
export const plainInstruction = (text) =>
  text
    .toLowerCase()
    .replace(/\s*(<.*|# .*|\/\/.*)$/, '')
    .replace(/\b(0x[0-9a-f]+|\d+)\b/g, (number) => `${BigInt(number)}`)
    .replace(/\s|\*1\b/g, '')
    .replace(/\+0\]/, ']');

/**
 * The instructions of a crash start where gdb's do, and each of its machine frames has gdb's lines. The text is compared too, unless
 * the crash can be at any instruction, some of which the two spell differently.
 */
export async function expectCrashAsGdb(program, core, { isAnywhere, options = [], ...how } = {}) {
  const { summary, rows } = await json('crash', core, '--mixed', ...options);
  const { rows: code } = await ask('disassemble', core, ...options);
  const machine = rows.filter(({ kind, library }) => kind === 'machine' && library);
  const frames = machine.flatMap((frame, index) => {
    const first = machine.findLastIndex(({ inlined }, at) => at < index && !inlined) + 1;
    const isExact = first === 0 && frame.pc === summary.pc;
    return frame.inlined ? [] : { address: Number(frame.pc) - Number(!isExact), rows: machine.slice(first, index + 1) };
  });
  const addresses = frames.map(({ address }) => address);
  const { sources, listings } = askGdb(
    [program, core],
    { addresses, listings: [[Number(code[0].address), code.length]] },
    how,
  );
  expect(frames.map((frame) => frame.rows.map(placeOf))).toEqual(sources.map(({ places }) => places));
  expect(code.map(({ address, bytes }) => [Number(address), bytes.length / 2])).toEqual(
    listings[0].map(({ address, size }) => [address, size]),
  );
  const current = code.findIndex((row) => row.current);
  if (summary.instruction)
    expect(code[current]).toMatchObject({ address: summary.pc, instruction: summary.instruction });
  if (!isAnywhere)
    expect(plainInstruction(code[current].instruction)).toBe(plainInstruction(listings[0][current].text));
  return { summary, rows, code };
}
