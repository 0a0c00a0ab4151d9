// What a renderer is: the reader that turns the instances of one class into a value or a list of entries.

import type { Address } from '../base/address.js';
import type { Instance } from './instance.js';

export type PlainValue = string | number | boolean | null;

export interface Entry {
  /** Absent for an element of a list. */
  readonly key?: Address;
  readonly value: Address;
}

export interface Contents {
  readonly isMap: boolean;
  readonly entries: Iterable<Entry>;
  /**
   * The nodes at which a map's links lead back to an earlier node, as after a change by two threads at once. It is filled as the
   * entries are read, and each entry is given once.
   */
  readonly cycles?: readonly Address[];
}

/** The contents of another collection, or undefined if that cannot be listed. */
export type Open = (collection: Address) => Contents | undefined;

export interface Showing {
  /** Another object's value. */
  show(object: Address): PlainValue;
  /** The text of a string or builder, cut where the answer allows no more. */
  characters(holder: Address, count?: number): string;
}

/** How the instances of one class are read: as a collection, or as a value. */
export interface Renderer {
  readonly contents?: (self: Instance, open: Open) => Contents | undefined;
  readonly value?: (self: Instance, showing: Showing) => PlainValue;
  /**
   * Whether subclasses are shown in the same way. By default they are not, since one may extend the class only for its
   * fields.
   */
  readonly isInherited?: boolean;
  /** Set if its value has only names, and what it gets from `Showing`. Any other value is hidden where contents are. */
  readonly hasOnlyNames?: boolean;
}

/** By a class's name, with slashes. */
export type Renderers = Readonly<Record<string, Renderer>>;

type Entries = (self: Instance) => Iterable<Entry>;

export const list = (read: Entries): Renderer => ({ contents: (self) => ({ isMap: false, entries: read(self) }) });
export const map = (read: (self: Instance, cycles: Address[]) => Iterable<Entry>): Renderer => ({
  contents(self) {
    const cycles: Address[] = [];
    return { isMap: true, entries: read(self, cycles), cycles };
  },
});
export const value = (read: Renderer['value']): Renderer => ({ value: read });
export const inherited = (read: Renderer['value']): Renderer => ({ value: read, isInherited: true });
export const ofNames = (renderer: Renderer): Renderer => ({ ...renderer, hasOnlyNames: true });
