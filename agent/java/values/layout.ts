// The differences between JDK releases in how values are written.

import type { ObjectReader } from '../object-reader.js';

/** Since JDK-8225499, in 14, the text of a socket address puts IPv6 in brackets, and says if it is unresolved. */
export const hasUnambiguousSocketText = ({ javaVersion }: ObjectReader): boolean => javaVersion >= 14;
