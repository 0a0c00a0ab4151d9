// The part of Capstone's package that is used. It has no types of its own.
declare module '@alexaltea/capstone-js' {
  export interface Decoder {
    option(name: number, value: number): void;
    disasm(code: Uint8Array, address: number): { address: bigint; size: number; mnemonic: string; op_str: string }[];
  }

  interface Capstone {
    readonly Capstone: new (arch: number, mode: number) => Decoder;
    readonly ARCH_X86: number;
    readonly ARCH_ARM64: number;
    readonly MODE_64: number;
    readonly MODE_ARM: number;
    readonly OPT_SKIPDATA: number;
    readonly OPT_ON: number;
  }

  export default function load(options: {
    instantiateWasm(imports: object, receive: (instance: object) => void): void;
  }): Promise<Capstone>;
}
