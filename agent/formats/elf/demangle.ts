// Turns the mangled names of C++ and Rust functions into readable ones.

import * as bindings from 'gecko-profiler-demangle/index_bg.js';
import { programFile } from '../../io/program-files.js';

let isLoaded = false;

/** The package's own entry point needs a bundler that loads WebAssembly at start-up, and few commands need it. */
function load(): void {
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(programFile('demangler.wasm')), {
    './index_bg.js': bindings,
  });
  bindings.__wbg_set_wasm(exports);
  exports.__wbindgen_start();
  isLoaded = true;
}

/** From the library's notation to that of gdb and c++filt. */
const RESPELLINGS: readonly [RegExp, string][] = [
  [/^\{vtable\((.*)\)\}$/s, 'vtable for $1'],
  [/^\{virtual override thunk\(\{offset[^}]*\}, (.*)\)\}$/s, 'non-virtual thunk to $1'],
  [/^\{virtual override thunk\(\{virtual offset[^}]*\}, (.*)\)\}$/s, 'virtual thunk to $1'],
  [/_GLOBAL__N_1/g, '(anonymous namespace)'],
];

/** Brackets that are part of a name, or else any one character. */
const TOKEN = /\boperator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|\(anonymous namespace\)|./gs;

export function withoutArguments(name: string): string {
  let short = '';
  let depth = 0;
  for (const [token] of name.matchAll(TOKEN)) {
    if (token === '<' && depth === 0) short += '<...>';
    if (token === '<' || token === '(') depth++;
    else if (token === '>' || token === ')') depth--;
    else if (depth === 0) short += token;
  }
  return short.replace(/( const| volatile| &+)+(?=$|::| \[)/g, '');
}

/** The qualified name in a C++ or Rust symbol, without its parameters or template arguments. Any other is returned as it is. */
export function demangle(symbol: string): string {
  if (!/^_[ZR]/.test(symbol)) return symbol;
  if (!isLoaded) load();
  const name = bindings.demangle_any(symbol);
  // What the library cannot read, it gives back without its underscore.
  if (name === symbol.slice(1)) return symbol;
  return withoutArguments(RESPELLINGS.reduce((text, [from, to]) => text.replace(from, to), name));
}
