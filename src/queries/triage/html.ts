// A template tag for HTML that escapes every value put into it, so that text from an image cannot become markup.

import { visible } from '../text.js';

export class Html {
  constructor(readonly markup: string) {}
}

export type Content = Html | string | number | false | null | undefined | readonly Content[];

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(markupOf).join('');
  if (content === false || content === null || content === undefined) return '';
  return visible(`${content}`).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

export const html = (parts: TemplateStringsArray, ...contents: readonly Content[]): Html =>
  new Html(parts.map((part, index) => part + markupOf(contents[index])).join(''));
