/** The end of the template arguments that start at an I. */
function skipTemplateArguments(name: string, start: number): number {
  let at = start;
  for (let depth = 0; at < name.length; ) {
    const token = /^(L[a-z]n?\d+E|L(?=\d)|[ST][0-9A-Z]*_|\d+|.)/s.exec(name.slice(at))?.[0] ?? ' ';
    at += token.length;
    if (/^\d/.test(token)) at += Number(token);
    else if (token === 'L') at = name.indexOf('E', at + Number.parseInt(name.slice(at), 10)) + 1 || name.length;
    else if (/^[INFXJL]$/.test(token)) depth++;
    else if (token === 'E' && --depth === 0) break;
  }
  return at;
}

/**
 * The qualified name in an Itanium C++ symbol, without its parameters or template arguments. Any other symbol, and one
 * that uses more of the grammar than this, is returned as it is.
 */
export function demangle(symbol: string): string {
  const prefix = /^_Z(TV)?(N[rVK]*|L)?/.exec(symbol);
  if (!prefix) return symbol;
  const isNested = prefix[2]?.startsWith('N');
  const parts: string[] = [];
  for (let at = prefix[0].length; isNested ? symbol[at] !== 'E' : parts.length === 0; ) {
    const token = /^(L?\d+|[CD]\d|St|I)/.exec(symbol.slice(at))?.[0];
    if (token === undefined || (parts.length === 0 && /^[CDI]/.test(token))) return symbol;
    if (token === 'I') {
      at = skipTemplateArguments(symbol, at);
      parts.push(`${parts.pop()}<...>`);
      continue;
    }
    at += token.length;
    if (token === 'St' && !isNested) return symbol;
    if (token === 'St') parts.push('std');
    else if (/^[CD]/.test(token)) parts.push((token[0] === 'D' ? '~' : '') + parts.at(-1)?.replace('<...>', ''));
    else {
      const length = Number(token.replace('L', ''));
      parts.push(symbol.slice(at, at + length));
      at += length;
    }
  }
  return (prefix[1] ? 'vtable for ' : '') + parts.join('::');
}
