// Tables that the engine worked out for the whole run, and that the page shows as they are.
import {lineOf, placeWithin} from './annotation.js';
import {profile} from './profile.js';
import {currentEvent} from './state.js';
import {tableBy} from './table.js';

/** @typedef {import('./profile.js').ReportRow} ReportRow */

/**
 * The function that a row names, or -1.
 * @param {ReportRow} row
 */
export function functionOf(row) {
  const {name, module} = profile.functions;
  return name.findIndex((each, id) => each === row.function && module[id] === row.module);
}

/**
 * The line of a row's loop: that of its statement if it has code, or else any in it. '' if it is no loop's.
 * @param {ReportRow} row
 */
export function lineOfLoop(row) {
  const id = functionOf(row);
  const {positions, works} = profile;
  let found = '';
  for (let position = 0; row.loop && position < positions.work.length; position++) {
    if (works[positions.work[position]].labels.loop !== row.loop) continue;
    const place = placeWithin(positions.place[position], id);
    if (place < 0) continue;
    if (row.loop.endsWith(`:${profile.places.line[place]}`)) return lineOf(place);
    found ||= lineOf(place);
  }
  return found;
}

/** @param {ReportRow} row */
export function loopName(row) {
  return row.loop ? `${row.loop} in ${row.function}` : `${row.function}, outside its loops`;
}

/**
 * Gives what a row's loop has in the selection, in the event that the charts draw. Null without a filter.
 * @param {import('./sums.js').Selection} selection
 */
export function loopsInSelection(selection) {
  if (!selection.time && selection.where.length === 0) return null;
  const column = profile.columns[currentEvent(true)];
  const {labels, seriesOf} = tableBy(selection, 'loop');
  const {values} = seriesOf(column);
  const amounts = new Map(labels.map(({value, detail}, row) => [value || detail, values[row]]));
  return {
    column,
    amountOf: (/** @type {ReportRow} */ row) => amounts.get(row.loop ?? `${row.function} in ${row.module}`) ?? 0,
  };
}
