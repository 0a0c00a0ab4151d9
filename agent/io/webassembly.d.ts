// Node's types leave out WebAssembly.
declare namespace WebAssembly {
  const Module: new (bytes: Uint8Array) => object;
  const Memory: new (pages: { initial: number; maximum: number }) => { readonly buffer: ArrayBuffer };
  const Instance: new (module: object, imports: object) => { readonly exports: Record<string, () => number> };
}
