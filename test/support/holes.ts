// Makes one page of an image unreadable at a time. Each answer must then be the known one, or say that it is partial.
import { isDeepStrictEqual } from 'node:util';
import { PAGE, rangeAt } from '../../agent/base/address.ts';
import { ImageError } from '../../agent/base/errors.ts';
import { Task } from '../../agent/base/task.ts';
import { heapOf } from '../../agent/hotspot/gc/heap.ts';
import { CoreMemory } from '../../agent/process/core-memory.ts';
import { parseLine } from '../../src/cli/parse.ts';
import { runQuery } from '../../src/queries/query.ts';
import { Session } from '../../src/queries/session.ts';
import { hex } from './cli.ts';
import { withVm } from './damage.ts';

/** Undefined for a refusal or a partial answer. */
function wholeAnswer(session, core, { query, args }) {
  const task = new Task();
  try {
    const answer = runQuery(query, session.context(core, task), args);
    const rows = [...answer.rows];
    return task.problems.length === 0 ? { rows, summary: answer.summary } : undefined;
  } catch (error) {
    if (error instanceof ImageError) return undefined;
    throw error;
  }
}

export function answersOf(core, commands) {
  const session = new Session({});
  try {
    return commands.map((command) => wholeAnswer(session, core, command));
  } finally {
    session.close();
  }
}

function answersWith(core, commands, onRead) {
  const { readInto } = CoreMemory.prototype;
  CoreMemory.prototype.readInto = function (address, target) {
    onRead(address, target.length, (length) => readInto.call(this, address, target.subarray(0, length)));
    readInto.call(this, address, target);
  };
  try {
    return answersOf(core, commands);
  } finally {
    CoreMemory.prototype.readInto = readInto;
  }
}

/** Gives how many answers were partial, and those that were wrong and yet complete. */
export function queryAroundHoles(core, queries, count, random) {
  const commands = queries.map((words) => parseLine(words.join(' '), core));
  const touched = new Set();
  const known = answersWith(core, commands, (address) => touched.add(address - (address % PAGE)));
  // By mapping first, or the symbol tables would get nearly every turn.
  const groups = withVm(core, (vm) => {
    const byPlace = new Map();
    for (const page of [...touched].filter((address) => vm.image.isMapped(address))) {
      const place =
        rangeAt(heapOf(vm).spaces, page)?.role ??
        rangeAt(vm.image.layout.mappings, page)?.start ??
        Math.floor(page / 2 ** 24);
      byPlace.set(place, [...(byPlace.get(place) ?? []), page]);
    }
    return [...byPlace.values()];
  });
  const result = { unanswered: known.filter((answer) => !answer).length, partial: 0, failures: [] };
  for (let round = 0; round < count; round++) {
    const pages = groups[round % groups.length];
    const hole = pages[random(pages.length)];
    const answers = answersWith(core, commands, (address, length, readFirst) => {
      if (address + length <= hole || address >= hole + PAGE) return;
      readFirst(Math.max(0, hole - address));
      throw new ImageError('not-dumped', `${hex(hole)} is left out`, Math.max(address, hole));
    });
    answers.forEach((answer, index) => {
      if (!answer) result.partial++;
      else if (!isDeepStrictEqual(answer, known[index]))
        result.failures.push(
          `without ${hex(hole)}, "${queries[index].join(' ')}" is wrong and complete: ${difference(known[index], answer)}`,
        );
    });
  }
  return result;
}

export function difference(known, answer) {
  const [before, after] = [known, answer].map((each) => JSON.stringify(each));
  const at = Math.max(0, [...before].findIndex((character, index) => character !== after[index]) - 40);
  return `${before.slice(at, at + 140)} became ${after.slice(at, at + 140)}`;
}
