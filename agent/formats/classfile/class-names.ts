// Converts between the ways to write a Java type: descriptors such as `[Ljava/lang/String;`, Class.getName() and source
// code.

const PRIMITIVES: Readonly<Record<string, string>> = {
  Z: 'boolean',
  B: 'byte',
  C: 'char',
  S: 'short',
  I: 'int',
  J: 'long',
  F: 'float',
  D: 'double',
};

/** A field's signature as Class.getName() names its type. */
export function typeName(signature: string): string {
  return PRIMITIVES[signature] ?? (signature.startsWith('L') ? signature.slice(1, -1) : signature).replaceAll('/', '.');
}

/** A class's name as Class.getName() gives it. The VM names a hidden class Name+0x1234, and Java shows that as Name/0x1234. */
export const externalName = (internalName: string): string =>
  internalName.replaceAll('/', '.').replace(/\+(0x[0-9a-f]+;?)$/, '/$1');

/** `[B` as `byte[]`, for a sentence. */
export const sourceName = (name: string): string => (name.startsWith('[') ? `${elementName(name.slice(1))}[]` : name);
const elementName = (signature: string): string => sourceName(typeName(signature));

export const isReferenceSignature = (signature: string): boolean => signature[0] === 'L' || signature[0] === '[';

/** One spelling for all the ways to write a class: dots or slashes, `byte[]` or `[B`, `Lname;`. */
export function comparableName(text: string): string {
  const name = text
    .trim()
    .replaceAll('/', '.')
    .replace(/\+(?=0x[0-9a-f]+;?$)/, '.');
  const element = name.replace(/(\s*\[\])+$/, '');
  if (element === name) return /^L.*;$/.test(name) ? name.slice(1, -1) : name;
  const code = Object.keys(PRIMITIVES).find((key) => PRIMITIVES[key] === element) ?? `L${element};`;
  return '['.repeat(name.slice(element.length).split('[').length - 1) + code;
}

/** The signatures of a method's parameters. */
export const parameterSignatures = (signature: string): string[] =>
  signature.slice(1, signature.indexOf(')')).match(/\[*(?:L[^;]*;|.)/gs) ?? [];

/** A long or a double takes two of a frame's slots. */
export const slotsOf = (signature: string): number => (signature === 'J' || signature === 'D' ? 2 : 1);

/** javac names a lambda's body after the method that it is written in. This gives that method, for a name such as `Shop.lambda$audit$0`. */
export const withoutLambda = (method: string): string => method.replace(/\.lambda\$(.+)\$\d+$/, '.$1');
