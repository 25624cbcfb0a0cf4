// The cache misses that stand beside a function's lines and instructions.
import {count} from './format.js';
import {sizeOf} from './keys.js';
import {offeredEvents} from './state.js';
import {REJECTED} from './sums.js';
import {seriesSource} from './table.js';

/** @typedef {import('./annotation.js').Row} Row */
/** @typedef {{column: import('./profile.js').Column, textOf: (row: Row) => string}} Misses */

const MOST_COLUMNS = 3;

/**
 * Those other than the column that ranks the rows.
 * @param {Row[]} instructions
 * @param {import('./profile.js').Column} ranking
 * @param {import('./sums.js').Selection} selection
 * @returns {Misses[]}
 */
export function missesBeside(instructions, ranking, selection) {
  const columns = offeredEvents().filter((column) =>
    column !== ranking && column.hasCode && /miss/i.test(column.name) && !column.name.includes('conflict'));
  if (columns.length === 0) return [];

  /** @param {(row: Row) => string | number | undefined} keyOf */
  function summedBy(keyOf) {
    const numbers = new Map([...new Set(instructions.map(keyOf))].map((key, at) => [key, at]));
    const position = new Int32Array(sizeOf('position')).fill(REJECTED);
    for (const row of instructions) {
      if (row.position !== undefined && row.position >= 0) position[row.position] = numbers.get(keyOf(row)) ?? 0;
    }
    return {seriesOf: seriesSource(selection, {position, count: numbers.size}),
      numberOf: (/** @type {Row} */ row) => (keyOf(row) === '' ? -1 : numbers.get(keyOf(row)) ?? -1)};
  }
  const [byLine, byInstruction] = [summedBy(({line}) => line), summedBy(({position}) => position)];
  return columns.slice(0, MOST_COLUMNS).map((column) => ({column, textOf: (row) => {
    const {seriesOf, numberOf} = row.position === undefined ? byLine : byInstruction;
    const {values, isShaky} = seriesOf(column);
    const at = numberOf(row);
    return values[at] ? `${isShaky(at) ? '~' : ''}${count(values[at])}` : '';
  }}));
}
