/** How a fact about a JVM is known. Derived and assumed facts are checked against the image before use. */
export type FactSource = 'exported' | 'derived from ELF symbols' | 'derived by a scan' | 'assumed';
