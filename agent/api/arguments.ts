// Checks and converts the arguments of the library's methods. Scripts have no type checker, so a wrong one needs a clear
// error.

import { type Address, hex, parseAddress } from '../base/address.js';
import { badInput, type ImageError } from '../base/errors.js';
import type { ClassView, JavaObject } from './views.js';

/** An object stands for its address, and text may be written in any of the ways in which people paste it. */
export type AddressLike = number | bigint | string | JavaObject;
/** A name, the address of a Klass, or a class. */
export type ClassLike = string | number | ClassView;

const wrong = (wanted: string, given: unknown): ImageError =>
  badInput(`give ${wanted}, not ${given === null ? 'null' : typeof given}`);
const hasMember = (value: unknown, name: string): boolean =>
  typeof value === 'object' && value !== null && name in value;

export function textOf(value: string, wanted: string): string {
  if (typeof value !== 'string') throw wrong(wanted, value);
  return value;
}

export function addressOf(value: AddressLike): Address {
  if (typeof value === 'number' || typeof value === 'bigint') return parseAddress(hex(value));
  if (hasMember(value, '$address')) return (value as JavaObject).$address;
  return parseAddress(textOf(value as string, 'an address or an object'));
}

/** Turns a class, or its address, into the text that the commands take. */
export function classText(value: ClassLike): string {
  if (typeof value === 'number') return hex(value);
  if (hasMember(value, 'statics')) return hex((value as ClassView).address);
  return textOf(value as string, "a class's name or address");
}

/** `known` are the names that there are, if a misspelt one would otherwise change the answer unseen. */
export function optionsOf<T extends object>(value: T, example: string, known?: readonly (keyof T)[]): T {
  if (typeof value !== 'object' || value === null) throw wrong(`options such as ${example}`, value);
  const unknown = known && Object.keys(value).find((name) => !known.includes(name as keyof T));
  if (unknown) throw badInput(`there is no option named ${unknown}; use ${known.join(', ')}`);
  return value;
}
