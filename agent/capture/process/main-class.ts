// Works out what a JVM runs, as jps shows it: a class, a JAR file or a module. The program's arguments may be secrets, and are
// left out.

import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { attemptCall } from '../../base/errors.js';
import { readProc } from './proc-status.js';

/** The launcher's options whose value is the next word. */
const TAKES_VALUE =
  /^(-cp|-classpath|-p|--(class-path|module-path|upgrade-module-path|add-(modules|reads|exports|opens)|limit-modules|patch-module|enable-native-access|source))$/;
const COUNTERS_FILE = / (\/\S*\/hsperfdata_[^/]+\/\d+)$/m;
/** The most that -XX:PerfDataMemorySize allows. */
const LARGEST_COUNTERS = 1 << 21;

/** Undefined for a launcher other than `java`, and if a file of arguments may have the name. */
export function mainIn([program = '', ...words]: readonly string[]): string | undefined {
  if (basename(program) !== 'java') return undefined;
  for (let index = 0; index < words.length; index++) {
    const word = words[index];
    if (word.startsWith('@')) return undefined;
    // -jar and -m only say what the first word that is no option means, and other options may come before that.
    if (word.startsWith('--module=')) return word.slice('--module='.length);
    if (TAKES_VALUE.test(word)) index++;
    else if (!word.startsWith('-')) return word;
  }
  return undefined;
}

/** From the file that the JVM keeps for jstat, in which a counter's value follows its name. */
function mainInCounters(pid: number, maps: string): string | undefined {
  const file = COUNTERS_FILE.exec(maps)?.[1];
  const path = `/proc/${pid}/root${file}`;
  const status = file ? attemptCall(() => statSync(path)) : undefined;
  if (!status?.isFile() || status.size > LARGEST_COUNTERS) return undefined;
  return /sun\.rt\.javaCommand\0([^\0 ]+)/.exec(attemptCall(() => readFileSync(path, 'utf8')) ?? '')?.[1];
}

/** `maps` is the text of /proc/PID/maps. If nothing names the main class, this gives the name of the program. */
export function mainOf(pid: number, maps: string): string {
  const words = readProc(`${pid}/cmdline`).split('\0');
  return mainIn(words) ?? mainInCounters(pid, maps) ?? readProc(`${pid}/comm`).trim();
}
