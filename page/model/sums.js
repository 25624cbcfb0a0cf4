// The loops over all the facts. Skid, inlining and the work of each instruction were settled when the page was
// written, so all that is left is to add.
import {grouping, keys, sizeOf} from './keys.js';
import {cached, profile} from './profile.js';

/** @typedef {import('./keys.js').Dimension} Dimension */

/**
 * @typedef {object} Selection
 * @property {string[][]} where Pairs of a key and a value. Values of one key are alternatives.
 * @property {number[] | null} time The first slice, and the one after the last.
 * @property {boolean} raw Whether skid is left as it was.
 * @property {boolean} [ofDoubt] Whether each time is multiplied by its doubt: see src/analysis/tally/own_time.h.
 */

/**
 * A share of a fact goes to the row whose number is the sum of those that its position, context and stretch have here.
 * `point` adds one for each share of each trace, starting at `firstPoint`. `byPhase` says that stretches go by phase.
 * With `perReplicate`, each replicate of a simulation has that many rows of its own.
 * @typedef {Partial<Record<Dimension | 'point' | 'firstPoint', Int32Array>> &
 *   {count: number, byPhase?: boolean, key?: string, perReplicate?: number}} Rows
 */

/** @typedef {{values: Float64Array, samples: Float64Array, squares: number}} Sums One column's, by row. */

/** Makes the sum of row numbers negative, whatever the others are. */
export const REJECTED = -(2 ** 28);

/** @type {Selection} */
export const everything = {where: [], time: null, raw: false};

/**
 * Only simulated misses know their data, so no other column has a number then.
 * @param {Selection} selection
 */
export function isOfData({where}, key = '') {
  return key === 'data' || where.some(([name]) => name === 'data');
}

/** @param {Selection} selection */
function positionConditions({where}) {
  return where.filter(([key]) => keys().get(key)?.of === 'position');
}

/**
 * @param {Selection} selection
 * @param {Rows} rows
 * @param {Dimension} dimension
 */
function filteredRows(selection, rows, dimension) {
  const filtered = rows[dimension]?.slice() ?? new Int32Array(sizeOf(dimension));
  for (const name of new Set(selection.where.map(([key]) => key))) {
    if (keys().get(name)?.of !== dimension) continue;
    const {labels, rowOf} = grouping(name);
    const wanted = labels.map((label) => selection.where.some(([key, value]) => key === name && value === label.value));
    rowOf.forEach((row, index) => {
      if (!wanted[row]) filtered[index] = REJECTED;
    });
  }
  return filtered;
}

/**
 * How much of each stretch lies in the time range.
 * @param {number[] | null} time
 */
function stretchWeights(time) {
  const weights = new Float64Array(sizeOf('stretch'));
  if (!time) return weights.fill(1);
  const {stretch, slice, share} = profile.portions;
  slice.forEach((at, portion) => {
    if (at >= time[0] && at < time[1]) weights[stretch[portion]] += share[portion];
  });
  return weights;
}

/** @param {boolean} raw */
export function sharesOfLandings(raw) {
  const {first, count, rawFirst, rawCount} = profile.landings;
  return raw ? {first: rawFirst, count: rawCount} : {first, count};
}

/**
 * What one execution of each position's instruction adds to a column; null unless that comes from exact counts.
 * @param {number} column
 */
function amountsOf(column) {
  const {amount} = profile.columns[column];
  if (amount < 0) return null;
  return Float64Array.from(profile.positions.work, (work) => profile.works[work].amounts[amount]);
}

/** Where the facts of each trace, or else of each landing, start; and then where the last one's end. */
const firstFacts = cached((/** @type {boolean} */ ofTraces) => {
  const {traces: {landing, firstFact}, landings, facts} = profile;
  const first = new Int32Array((ofTraces ? landing : landings.first).length + 1).fill(facts.value.length);
  if (ofTraces) first.set(firstFact);
  for (let trace = 0, next = 0; !ofTraces && trace < landing.length; trace++) {
    while (next <= landing[trace]) first[next++] = firstFact[trace];
  }
  return first;
});

/**
 * Whether the entries are those of regions, as in `report` where regions are told apart and code is not.
 * @param {number} column
 * @param {Selection} selection
 * @param {Rows} rows
 */
function entersRegions(column, selection, {key, position, point}) {
  const hasRegions = key === 'region' || selection.where.some(([name]) => name === 'region');
  return hasRegions && profile.columns[column].name === 'entries' && !position && !point &&
    positionConditions(selection).length === 0 && profile.landings.isOfRegion.includes(1);
}

/**
 * Where a column's facts go. Those of one landing, or for `rows.point` of one trace, take the routes from its `start`
 * up to the next one's. A route is a row, the part of the samples that goes there, and the factor for the value.
 * @param {number} column
 * @param {Selection} selection
 * @param {Rows} rows
 */
function routesOf(column, selection, rows) {
  const {traces, landings, shares} = profile;
  const {point, firstPoint} = rows;
  const positionRow = filteredRows(selection, rows, 'position');
  const amounts = amountsOf(column);
  const {first, count} = sharesOfLandings(selection.raw);
  const start = new Int32Array((point ? traces.landing : first).length + 1);
  const most = (point ?? shares.position).length;
  const [row, part, factor] = [new Int32Array(most), new Float64Array(most), new Float64Array(most)];
  const ofRegions = Number(entersRegions(column, selection, rows));
  let end = 0;
  for (let source = 0; source + 1 < start.length; start[++source] = end) {
    const landing = point ? traces.landing[source] : source;
    const perExecution = landings.isBlock[landing] ? amounts : null;
    if (!perExecution && (landings.column[landing] !== column || landings.isOfRegion[landing] !== ofRegions)) continue;
    const scale = selection.ofDoubt ? landings.doubt[landing] : 1;
    const offset = landings.replicate[landing] * (rows.perReplicate ?? 0);
    for (let i = 0, share = first[landing]; i < count[landing]; i++, share++) {
      const position = shares.position[share];
      const target = offset + positionRow[position] + (point && firstPoint ? point[firstPoint[source] + i] : 0);
      if (target < 0) continue;
      if (end === start[source] || row[end - 1] !== target) row[end++] = target;
      part[end - 1] += shares.weight[share];
      factor[end - 1] += shares.weight[share] * (perExecution ? perExecution[position] : scale);
    }
  }
  return {firstFact: firstFacts(Boolean(point)), start, row, part, factor};
}

/** @typedef {ReturnType<typeof routesOf>} Routes */

const ALL_CODE = new Int32Array();

/** @type {WeakMap<Int32Array, {question: string, routes: Routes}>} By how the rows divide the code. */
const latestRoutes = new WeakMap();

/** @type {typeof routesOf} Most filters do not change them, and a call tree has as many as there are traces. */
const keptRoutesOf = (column, selection, rows) => {
  const question = JSON.stringify([column, selection.raw, selection.ofDoubt, positionConditions(selection),
    rows.perReplicate, entersRegions(column, selection, rows)]);
  const division = rows.point ?? rows.position ?? ALL_CODE;
  const latest = latestRoutes.get(division);
  const routes = latest?.question === question ? latest.routes : routesOf(column, selection, rows);
  latestRoutes.set(division, {question, routes});
  return routes;
};

/** @typedef {{contextRow: Int32Array, stretchRow: Int32Array, inRange: Float64Array}} Filters */

/**
 * For rows that tell stretches or contexts apart.
 * @param {Routes} routes
 * @param {Filters} filters
 * @param {Sums} sums
 */
function addEachFact({firstFact, start, row, part, factor}, {contextRow, stretchRow, inRange}, sums) {
  const {stretch, context, value, samples: counts} = profile.facts;
  const {values, samples} = sums;
  let squares = 0;
  for (let source = 0; source + 1 < start.length; source++) {
    for (let route = start[source]; route < start[source + 1]; route++) {
      for (let fact = firstFact[source], end = firstFact[source + 1]; fact < end; fact++) {
        const target = stretchRow[stretch[fact]] + contextRow[context[fact]] + row[route];
        if (target < 0) continue;
        const weight = inRange[stretch[fact]];
        values[target] += value[fact] * weight * factor[route];
        samples[target] += counts[fact] * weight * part[route];
        if (counts[fact] > 0) squares += value[fact] * value[fact] / counts[fact] * weight * part[route];
      }
    }
  }
  sums.squares = squares;
}

/**
 * For other rows, where the facts of a source can be added up before they take its routes.
 * @param {Routes} routes
 * @param {Filters} filters
 * @param {Sums} sums
 */
function addEachSource({firstFact, start, row, part, factor}, {contextRow, stretchRow, inRange}, sums) {
  const {stretch, context, value, samples: counts} = profile.facts;
  const {values, samples} = sums;
  let allSquares = 0;
  for (let source = 0; source + 1 < start.length; source++) {
    if (start[source] === start[source + 1]) continue;
    let amount = 0;
    let count = 0;
    let squares = 0;
    for (let fact = firstFact[source], end = firstFact[source + 1]; fact < end; fact++) {
      if (stretchRow[stretch[fact]] + contextRow[context[fact]] < 0) continue;
      const weight = inRange[stretch[fact]];
      amount += value[fact] * weight;
      count += counts[fact] * weight;
      if (counts[fact] > 0) squares += value[fact] * value[fact] / counts[fact] * weight;
    }
    for (let route = start[source]; route < start[source + 1]; route++) {
      values[row[route]] += amount * factor[route];
      samples[row[route]] += count * part[route];
      allSquares += squares * part[route];
    }
  }
  sums.squares = allSquares;
}

/**
 * Sums one column over the selection.
 * @param {number} column
 * @param {Selection} selection
 * @param {Rows} rows
 * @returns {Sums}
 */
export function sum(column, selection, rows) {
  const sums = {values: new Float64Array(rows.count), samples: new Float64Array(rows.count), squares: 0};
  const {name, measured, hasCode, method} = profile.columns[column];
  /* The page lacks the entries of loops. */
  const isKnown = measured && (name !== 'entries' || rows.key !== 'loop') &&
    (method === 'simulated' || !isOfData(selection, rows.key));
  const needsCode = rows.position || rows.point || rows.byPhase ||
    selection.where.some(([key]) => keys().get(key)?.of !== 'context');
  if (!isKnown || (needsCode && !hasCode)) return {...sums, values: sums.values.fill(NaN)};
  (rows.context || rows.stretch ? addEachFact : addEachSource)(keptRoutesOf(column, selection, rows), {
    contextRow: filteredRows(selection, rows, 'context'),
    stretchRow: filteredRows(selection, rows, 'stretch'),
    inRange: stretchWeights(selection.time),
  }, sums);
  /* Instructions come in whole numbers, so an estimate of them is rounded as in src/analysis/tally/time_split.c. */
  if (selection.time && isEstimatedOverTime(column)) sums.values = sums.values.map(Math.round);
  return sums;
}

/**
 * For each row of a key of contexts, whether it has anything in the selection; null if that depends on the code. This
 * is far quicker than a sum, since it stops once every row has been seen.
 * @param {string} key
 * @param {Selection} selection
 */
export function occupiedRows(key, selection) {
  const {of, labels, rowOf} = grouping(key);
  if (of !== 'context' || positionConditions(selection).length > 0) return null;
  const contextRow = filteredRows(selection, {context: rowOf, count: 0}, 'context');
  const stretchRow = filteredRows(selection, {count: 0}, 'stretch');
  const inRange = stretchWeights(selection.time);
  const {stretch, context, value} = profile.facts;
  const occupied = new Uint8Array(labels.length);
  let unseen = new Set(contextRow.filter((row) => row >= 0)).size;
  for (let fact = 0; fact < value.length && unseen > 0; fact++) {
    const row = contextRow[context[fact]] + stretchRow[stretch[fact]];
    if (row < 0 || occupied[row] || !(value[fact] * inRange[stretch[fact]] > 0)) continue;
    occupied[row] = 1;
    unseen--;
  }
  return occupied;
}

/** @param {Float64Array} values */
export function total(values) {
  let result = 0;
  for (let i = 0; i < values.length; i++) result += values[i];
  return result;
}

/**
 * Sums a column by a key, over time.
 * @param {number} column
 * @param {Selection} selection Its time range is ignored.
 * @param {{of: Dimension, rowOf: Int32Array, count: number}} series
 * @returns {Float64Array[]} For each series, a value for each slice.
 */
export function sumOverTime(column, selection, {of, rowOf, count}) {
  const stretches = sizeOf('stretch');
  const stretch = Int32Array.from({length: stretches}, (_, at) => at * count + (of === 'stretch' ? rowOf[at] : 0));
  const split = count > 1 ? {[of]: rowOf} : {};
  const {values} = sum(column, {...selection, time: null}, {...split, stretch, count: stretches * count});
  const {portions} = profile;
  return Array.from({length: count}, (_, series) => {
    const slices = new Float64Array(profile.sliceCount);
    for (let at = 0; at < portions.slice.length; at++) {
      slices[portions.slice[at]] += values[portions.stretch[at] * count + series] * portions.share[at];
    }
    return slices;
  });
}

/**
 * Whether a column's split over time is estimated, as that of exact and simulated counts is.
 * @param {number} column
 */
export function isEstimatedOverTime(column) {
  return ['exact', 'simulated'].includes(profile.columns[column].method) && profile.stretches.isEstimate.includes(1);
}
