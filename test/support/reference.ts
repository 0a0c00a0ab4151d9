// Writes docs/reference.md from what agent/api/index.ts exports, with the compiler's own signatures and the source's comments.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from './jdks.ts';

const HEAD = `# Library reference

All that \`import … from 'coldspot'\` gives. [The guide](library.md) has recipes. This page is generated from the source. A member that
its type's entry leaves out is internal, and may change in any release. A type without an entry is in the package's declarations,
where an editor finds it.
`;
const FLAGS = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.UseSingleQuotesForStringLiteralType;
/** The other members of these are for coldspot's own code. */
const ONLY = {
  Task: ['problems'],
  Branch: ['children', 'instances', 'bytes', 'objects', 'repeats', 'depth', 'sample', 'strength'],
  Findings: ['listed', 'counts', 'notChecked'],
  JavaMethod: ['name', 'className', 'signature', 'sourceFile', 'module', 'isNative', 'lineAt'],
  JavaFrame: ['method', 'kind', 'bci', 'line', 'monitors', 'pc', 'sp', 'fp'],
};

const isHidden = ({ name, valueDeclaration }) =>
  name.startsWith('#') ||
  (name.startsWith('__@') && !name.startsWith('__@iterator')) ||
  (valueDeclaration && ts.getCombinedModifierFlags(valueDeclaration) & ts.ModifierFlags.NonPublicAccessibilityModifier);

export function libraryReference() {
  const entry = join(ROOT, 'agent/api/index.ts');
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const program = ts.createProgram([entry], ts.parseJsonConfigFileContent(config, ts.sys, ROOT).options);
  const checker = program.getTypeChecker();
  const commentOf = (symbol) => ts.displayPartsToString(symbol.getDocumentationComment(checker)).replace(/\s+/g, ' ');
  const textOf = (type, flags = 0) => checker.typeToString(type, undefined, FLAGS | flags);
  // The compiler spells an optional type with "| undefined", which the question mark has already said.
  const signatureOf = (signature) =>
    checker.signatureToString(signature, undefined, FLAGS).replace(/(\?: [^,()]*) \| undefined/g, '$1');

  function memberLines(member) {
    const type = checker.getTypeOfSymbol(member);
    const name = member.name.startsWith('__@iterator') ? '[Symbol.iterator]' : member.name;
    const [signature] = type.getCallSignatures();
    const text =
      member.flags & ts.SymbolFlags.Optional ? `?: ${textOf(type).replace(/ \| undefined$/, '')}` : `: ${textOf(type)}`;
    const comment = commentOf(member);
    return [...(comment ? [`  // ${comment}`] : []), `  ${name}${signature ? signatureOf(signature) : text};`];
  }

  function declarationOf(name, symbol) {
    const isType = symbol.flags & ts.SymbolFlags.Type;
    const type = isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
    if (!isType) return `function ${name}${signatureOf(type.getCallSignatures()[0])}`;
    const isRecord = (each) => each.flags & ts.TypeFlags.Object && each.getCallSignatures().length === 0;
    if (!(type.isIntersection() ? type.types : [type]).every(isRecord))
      return `type ${name} = ${textOf(type, ts.TypeFormatFlags.InTypeAlias)}`;
    const isClass = symbol.flags & ts.SymbolFlags.Class && !typeOnly.has(name);
    const constructors = isClass ? checker.getTypeOfSymbol(symbol).getConstructSignatures() : [];
    const members = checker
      .getPropertiesOfType(type)
      .filter((member) => !isHidden(member) && (ONLY[name]?.includes(member.name) ?? true))
      .filter((member) => member.name.startsWith('__@') || !member.declarations?.[0].getSourceFile().hasNoDefaultLib);
    return [
      `${isClass ? 'class' : 'interface'} ${name} {`,
      ...constructors.map((each) => `  constructor${signatureOf(each).replace(/: \w+$/, '')};`),
      ...members.flatMap(memberLines),
      '}',
    ].join('\n');
  }

  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry)));
  const typeOnly = new Set(
    exported.filter((each) => ts.isTypeOnlyExportDeclaration(each.declarations[0])).map(({ name }) => name),
  );
  const sections = { Functions: [], Types: [] };
  for (const each of exported.toSorted((a, b) => a.name.localeCompare(b.name, 'en'))) {
    const symbol = each.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each;
    const parts = [`### ${each.name}`, commentOf(symbol), `\`\`\`ts\n${declarationOf(each.name, symbol)}\n\`\`\``];
    sections[symbol.flags & ts.SymbolFlags.Type ? 'Types' : 'Functions'].push(parts.filter(Boolean).join('\n\n'));
  }
  const page = [HEAD.trim(), ...Object.entries(sections).flatMap(([title, items]) => [`## ${title}`, ...items])].join(
    '\n\n',
  );
  // Type arguments that only repeat their defaults.
  const input = page.replaceAll('<ArrayBufferLike>', '').replaceAll(', any, any>', '>');
  // The linter holds the manual to its format, code included.
  const words = ['format', '--stdin-file-path=docs/reference.md'];
  return execFileSync(join(ROOT, 'node_modules/.bin/biome'), words, { cwd: ROOT, input, encoding: 'utf8' });
}
