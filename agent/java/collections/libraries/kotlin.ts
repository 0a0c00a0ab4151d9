// The collections that Kotlin has of its own. What listOf, mapOf and their like make is otherwise the JDK's.

import { list, map, type Renderer, type Renderers, value } from '../../renderer.js';
import { elements, inArray, none } from '../lists.js';
import { keysOf, over, reversed, valuesOf } from '../views.js';
import { byFields, parallelEntries } from './versions.js';

const stretchOf = (field: string): Renderer =>
  list((self) => elements(self, field, self.number('length'), self.number('offset')));

const backwards = byFields({ delegate: over(['delegate'], reversed) });
const keys = byFields({ backing: keysOf('backing') });

export const KOTLIN: Renderers = {
  'kotlin/collections/EmptyList': none,
  'kotlin/collections/EmptySet': none,
  'kotlin/collections/EmptyMap': map(() => []),
  'kotlin/collections/ArrayAsCollection': byFields({ values: inArray('values') }),
  'kotlin/collections/ArrayDeque': byFields({
    'elementData head size': list((self) => elements(self, 'elementData', self.number('size'), self.number('head'))),
  }),
  'kotlin/collections/ReversedList': backwards,
  'kotlin/collections/ReversedListReadOnly': backwards,
  // Until 1.9 a builder was its own class for sublists.
  'kotlin/collections/builders/ListBuilder': byFields({
    'array offset length': stretchOf('array'),
    'backing length': inArray('backing', 'length'),
  }),
  'kotlin/collections/builders/ListBuilder$BuilderSubList': byFields({ 'backing offset length': stretchOf('backing') }),
  'kotlin/collections/builders/MapBuilder': byFields({
    'keysArray valuesArray size': map((self) => parallelEntries(self, 'keysArray', 'valuesArray', self.number('size'))),
  }),
  'kotlin/collections/builders/SetBuilder': keys,
  'kotlin/collections/builders/MapBuilderKeys': keys,
  'kotlin/collections/builders/MapBuilderValues': byFields({ backing: valuesOf('backing') }),
  'kotlin/Pair': value((self, { show }) => `(${show(self.reference('first'))}, ${show(self.reference('second'))})`),
};
