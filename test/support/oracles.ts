/** jcmd fills the unused tails of TLABs before it counts, with these. */
const FILLER = /^\[I$|Filler/;

function addUp(rows) {
  const totals = {};
  for (const { class: name, instances, bytes } of rows.filter((row) => !FILLER.test(row.class))) {
    totals[name] = [(totals[name]?.[0] ?? 0) + instances, (totals[name]?.[1] ?? 0) + bytes];
  }
  return totals;
}

/** Class name to [instances, bytes], from coldspot's rows or from the text of GC.class_histogram. */
export function histogramOf(source) {
  if (Array.isArray(source)) return addUp(source);
  const lines = [...source.matchAll(/^ *\d+: +(\d+) +(\d+) +(\S+)/gm)];
  return addUp(lines.map(([, instances, bytes, name]) => ({ class: name, instances: +instances, bytes: +bytes })));
}

export const workloadOnly = (histogram) =>
  Object.fromEntries(Object.entries(histogram).filter(([name]) => /Workload\$[A-Z]|Stacks\$[A-Z]/.test(name)));

/** A name as `VM.symboltable -verbose` prints it. */
export function asJcmdPrints(bytes) {
  const escapes = { 9: '\\t', 10: '\\n', 13: '\\r', 92: '\\\\' };
  const isPrintable = (byte) => byte >= 0x20 && byte < 0x7f;
  return [...bytes]
    .map(
      (byte) =>
        escapes[byte] ?? (isPrintable(byte) ? String.fromCharCode(byte) : `\\x${byte.toString(16).padStart(2, '0')}`),
    )
    .join('');
}

/** Table name to sorted names, from `VM.symboltable -verbose`. */
export function jcmdSymbols(text) {
  const tables = {};
  let table = 'runtime';
  for (const line of text.split('\n')) {
    const heading = /^# (Shared|Dynamic)/.exec(line);
    if (heading) table = heading[1].toLowerCase();
    const entry = /^\d+ -?\d+: (.*)$/.exec(line);
    if (entry) {
      tables[table] ??= [];
      tables[table].push(entry[1]);
    }
  }
  for (const names of Object.values(tables)) names.sort();
  return tables;
}

/** Thread name to its state, frames and locks, from a dump in jstack's layout. */
export function stacksOf(dump, jdk) {
  const blocks = dump.split(/^Found one Java-level deadlock/m)[0].split(/^(?=")/m);
  return Object.fromEntries(
    blocks
      .filter((block) => block.includes('Thread.State'))
      .map((block) => {
        const [, name, id, daemon = '', nid] = /^"(.*)" #(\d+) (?:\[\d+\] )?(daemon)?.* nid=(\w+)/.exec(block);
        const lines = block.match(/^(\t(at |- (?!None|obsolete|eliminated))|.*Thread.State).*/gm);
        // 9 to 11 take every waiter for one that was notified.
        const isMistaken = jdk?.major > 8 && jdk.major < 12 && lines[0].includes('WAITING (on object monitor)');
        const mended = lines.map((line) =>
          isMistaken ? line.replace('waiting to re-lock in wait()', 'locked') : line,
        );
        return [name, [`#${id} ${daemon} ${Number(nid)}`, ...mended]];
      }),
  );
}
