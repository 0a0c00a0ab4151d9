import { ask, json, rowsBy } from './cli.ts';

/** A use of each query, without the image, on things that this image has. */
export async function everyQuery(core, mainClass = 'Workload', mapField = 'map') {
  const { address } = rowsBy((await ask('statics', core, mainClass)).rows, 'field')[mapField];
  const [{ klass }] = (await ask('classes', core, mainClass)).rows;
  const [{ address: heapField }] = (await json('print', core, 'Universe::_collectedHeap')).rows;
  const [{ address: symbol }] = (await ask('symbol', core, 'java/lang/Object')).rows;
  return [
    ...['info', 'types', 'flags', 'symbols', 'regions', 'cards', 'coarsening', 'verify', 'histo', 'classes'].map(
      (name) => [name],
    ),
    ...[address, klass, heapField, symbol].map((place) => ['whatis', place]),
    ...['--by-class', '--stats', '--workers', address].map((mode) => ['cards', mode]),
    ['symbol', 'java.lang.String', mapField, '--explain'],
    ['symbols', '--stats'],
    ['print', 'InstanceKlass', klass],
    ['mem', address],
    ['disassemble', address, '--before', '0', '--count', '1'],
    ...['object', 'why', 'referrers', 'retained'].map((name) => [name, address]),
    ['histo', '--live'],
    ['why', '--class', 'java.lang.Thread'],
    ['retained', '--limit', '50'],
    ['retained', '--by-class'],
    ['waste'],
    ['find', 'java.vm.name'],
    ['tables'],
    ['interned', 'main', '--explain'],
    ['methods', 'java.util.HashMap', '--bytecode'],
    ['threads'],
    ['pools'],
    ['triage', '--quick'],
    ['loaders'],
    ['events'],
    ['footprint', '--by', 'code'],
    ['footprint', '--by', 'buffers'],
    ['process', '--only', 'arguments', 'properties'],
    ['crash'],
    ['statics', mainClass],
    ['objects', '--class', 'java.lang.Thread'],
  ];
}
