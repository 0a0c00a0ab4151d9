// The demangler's package declares only its entry point.
declare module 'gecko-profiler-demangle/index_bg.js' {
  export function __wbg_set_wasm(exports: object): void;
  export function demangle_any(symbol: string): string;
}
