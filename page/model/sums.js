// The one loop over all the facts. Skid, inlining and the work of each instruction were settled when the page was
// written, so all that is left is to add.
import {grouping, keys, sizeOf} from './keys.js';
import {profile} from './profile.js';

/** @typedef {import('./keys.js').Dimension} Dimension */

/**
 * @typedef {object} Selection
 * @property {string[][]} where Pairs of a key and a value. Values of one key are alternatives.
 * @property {number[] | null} time The first slice, and the one after the last.
 * @property {boolean} raw Whether skid is left as it was.
 */

/**
 * A share of a fact goes to the row whose number is the sum of those that its site, context and stretch have here.
 * `point` adds one for each share of each trace, starting at `firstPoint`.
 * @typedef {Partial<Record<Dimension | 'point' | 'firstPoint', Int32Array>> & {count: number}} Rows
 */

/** @typedef {{values: Float64Array, samples: Float64Array, squares: number}} Sums One column's, by row. */

/** Makes the sum of row numbers negative, whatever the others are. */
const REJECTED = -(2 ** 28);

/** @type {Selection} */
export const everything = {where: [], time: null, raw: false};

/**
 * @param {Selection} selection
 * @param {Rows} rows
 * @param {Dimension} dimension
 */
function filteredRows(selection, rows, dimension) {
  const filtered = rows[dimension]?.slice() ?? new Int32Array(sizeOf(dimension));
  for (const name of new Set(selection.where.map(([key]) => key))) {
    if (keys.get(name)?.of !== dimension) continue;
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
 * What one execution of each site's instruction adds to a column; null unless that comes from exact counts.
 * @param {number} column
 */
function amountsOf(column) {
  const amount = profile.blockColumns.indexOf(column);
  if (amount < 0) return null;
  return Float64Array.from(profile.sites.work, (work) => profile.works[work]?.amounts[amount] ?? Number(amount === 0));
}

/**
 * Sums one column over the selection.
 * @param {number} column
 * @param {Selection} selection
 * @param {Rows} rows
 * @returns {Sums}
 */
export function sum(column, selection, rows) {
  const values = new Float64Array(rows.count);
  const samples = new Float64Array(rows.count);
  const {measured, hasCode} = profile.columns[column];
  const needsCode = rows.site || rows.point || selection.where.some(([key]) => keys.get(key)?.of === 'site');
  if (!measured || (needsCode && !hasCode)) return {values: values.fill(NaN), samples, squares: 0};

  const siteRow = filteredRows(selection, rows, 'site');
  const contextRow = filteredRows(selection, rows, 'context');
  const stretchRow = filteredRows(selection, rows, 'stretch');
  const inRange = stretchWeights(selection.time);
  const amounts = amountsOf(column);
  const {first, count} = sharesOfLandings(selection.raw);
  const {facts, traces, landings, shares} = profile;
  const {point, firstPoint} = rows;
  let squares = 0;
  for (let fact = 0; fact < facts.value.length; fact++) {
    const stretch = facts.stretch[fact];
    const base = stretchRow[stretch] + contextRow[facts.context[fact]];
    if (base < 0 || inRange[stretch] === 0) continue;
    const trace = facts.trace[fact];
    const landing = traces.landing[trace];
    const perExecution = landings.isBlock[landing] ? amounts : null;
    if (!perExecution && landings.column[landing] !== column) continue;
    const value = facts.value[fact] * inRange[stretch];
    const sampleCount = facts.samples[fact];
    for (let i = 0, share = first[landing]; i < count[landing]; i++, share++) {
      const site = shares.site[share];
      const row = base + siteRow[site] + (point && firstPoint ? point[firstPoint[trace] + i] : 0);
      if (row < 0) continue;
      const weight = shares.weight[share];
      values[row] += value * weight * (perExecution ? perExecution[site] : 1);
      if (sampleCount === 0) continue;
      samples[row] += sampleCount * weight;
      squares += weight * value * value / sampleCount;
    }
  }
  return {values, samples, squares};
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
    portions.slice.forEach((slice, portion) => {
      slices[slice] += values[portions.stretch[portion] * count + series] * portions.share[portion];
    });
    return slices;
  });
}

/**
 * Whether a column's split over time is estimated, as that of exact counts is.
 * @param {number} column
 */
export function isEstimatedOverTime(column) {
  return profile.columns[column].method === 'exact' && profile.stretches.isEstimate.includes(1);
}
