// How each row's value is spread over the ranks of a job.
import {grouping} from './keys.js';
import {profile} from './profile.js';
import {REJECTED, sum} from './sums.js';

/** @typedef {import('./sums.js').Selection} Selection */

/**
 * The arrays have an item for each row. `imbalance` is max / mean - 1, and `rank` is the first that has the max.
 * @typedef {Record<'min' | 'mean' | 'max' | 'rank' | 'imbalance', Float64Array>} Spread
 */

/** Ranks are summed a few at a time, since a thousand ranks by all addresses would take gigabytes. */
const MOST_SUMS = 2 ** 22;

/**
 * The ranks that measured a column and pass the filters; none if some of it comes from outside the job.
 * @param {number} column
 * @param {Selection} selection
 */
function ranksOf(column, {where}) {
  // The page of a large job holds only their sum.
  if (profile.contexts.every(({rank}) => !rank)) return [];
  /** @type {(run: import('./profile.js').Run, key: 'rank' | 'host' | 'result') => boolean} */
  const passes = (run, key) => where.every(([name]) => name !== key) ||
    where.some(([name, value]) => name === key && value === `${run[key]}`);
  const ofThreads = where.filter(([key]) => key === 'thread' || key === 'process');
  const holders = new Set(profile.contexts.filter((context) =>
    ofThreads.every(([key]) => ofThreads.some(([name, value]) => name === key && value === context[key])))
    .map(({rank}) => rank));
  const ranks = profile.runs
    .filter((run) => !run.unmeasured.includes(column) && passes(run, 'rank') && passes(run, 'host') &&
      passes(run, 'result') && (ofThreads.length === 0 || holders.has(`${run.rank}`)))
    .map((run) => run.rank);
  return ranks.some((rank) => rank < 0) ? [] : [...new Set(ranks)];
}

/**
 * Null where `report` gives none: for fewer than two ranks, a metric, or rows that each belong to one rank or host.
 * @param {import('./profile.js').Column} column
 * @param {Selection} selection
 * @param {string} key
 * @returns {Spread | null}
 */
export function spreadOverRanks(column, selection, key) {
  const index = profile.columns.indexOf(column);
  const {of, labels: {length: rows}, rowOf} = grouping(key);
  const ranks = ranksOf(index, selection);
  if (column.steps || of === 'context' || !column.hasCode || ranks.length < 2) return null;
  const [min, mean, max, rank] = [Infinity, 0, 0, NaN].map((start) => new Float64Array(rows).fill(start));
  const atOnce = Math.ceil(MOST_SUMS / rows);
  for (let first = 0; first < ranks.length; first += atOnce) {
    const some = ranks.slice(first, first + atOnce);
    const firstRows = new Map(some.map((each, at) => [`${each}`, at * rows]));
    const context = Int32Array.from(profile.contexts, (labels) => firstRows.get(labels.rank ?? '') ?? REJECTED);
    const {values} = sum(index, selection, {[of]: rowOf, context, count: some.length * rows});
    for (let at = 0; at < values.length; at++) {
      const row = at % rows;
      if (values[at] > max[row]) rank[row] = some[Math.floor(at / rows)];
      min[row] = Math.min(min[row], values[at]);
      max[row] = Math.max(max[row], values[at]);
      mean[row] += values[at];
    }
  }
  mean.forEach((all, row) => (mean[row] = all / ranks.length));
  return {min, mean, max, rank, imbalance: max.map((most, row) => most / mean[row] - 1)};
}
