// Rows and columns for a selection: what `clocktick report` gives.
import {grouping, keys} from './keys.js';
import {cached, profile} from './profile.js';
import {sum, total} from './sums.js';

/** @typedef {import('./profile.js').Column} Column */
/** @typedef {import('./profile.js').Step} Step */
/** @typedef {import('./sums.js').Selection} Selection */

/**
 * A column's numbers. The arrays have an item for each row, and NaN is a missing value.
 * @typedef {object} Series
 * @property {Column} column
 * @property {Float64Array} values
 * @property {Float64Array} samples
 * @property {(row: number) => boolean} isShaky Whether a metric or a simulated number rests on too little to trust.
 * @property {number} total
 * @property {number} totalSamples
 * @property {number} effectiveSamples
 */

/** With fewer, one input of a ratio is uncertain by more than a quarter. */
export const ENOUGH_SAMPLES = 60;

/**
 * @param {Series} series
 * @param {number} row
 */
export function hasFewSamples({column, samples}, row) {
  return column.method === 'sampled' && samples[row] < ENOUGH_SAMPLES;
}

/** @type {Record<string, (left: number, right: number) => number>} */
const operations = {
  'negate': (left) => 0 - left,
  'or': (left, right) => Number(Boolean(left || right)),
  'and': (left, right) => Number(Boolean(left && right)),
  'xor': (left, right) => Number(!left !== !right),
  '<': (left, right) => Number(left < right),
  '>': (left, right) => Number(left > right),
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
  '%': (left, right) => Math.trunc(left) % Math.trunc(right),
  'min': Math.min,
  'max': Math.max,
};

/**
 * @param {Step} step
 * @param {number[]} earlier
 * @param {(column: number) => number} input
 */
function evaluateStep(step, earlier, input) {
  if (step.kind === 'number') return step.number;
  if (step.kind === 'input') return input(step.column);
  const [left, right, condition] = [earlier[step.left], earlier[step.right], earlier[step.condition]];
  if (step.kind === 'choose') return Number.isNaN(condition) ? NaN : condition ? left : right;
  if (step.kind === 'or' && (left || right)) return 1;
  if (step.kind === 'and' && (left === 0 || right === 0)) return 0;
  return Number.isNaN(left) || Number.isNaN(right) ? NaN : operations[step.kind](left, right);
}

/**
 * @param {Step[]} steps
 * @param {(column: number) => number} input
 */
function evaluate(steps, input) {
  /** @type {number[]} */
  const values = [];
  for (const step of steps) {
    const value = evaluateStep(step, values, input);
    values.push(Number.isFinite(value) ? value : NaN);
  }
  return values[values.length - 1];
}

/**
 * The column that divides one of the profile's by another.
 * @param {number} top
 * @param {number} bottom
 * @returns {Column}
 */
export function ratioColumn(top, bottom) {
  const [above, below] = [profile.columns[top], profile.columns[bottom]];
  const step = {kind: 'input', left: 0, right: 1, condition: 0, column: 0, number: 0};
  const name = `${above.name} / ${below.name}`;
  const formula = [above, below].map((each) => (/^[a-z][\w.:-]*$/i.test(each.name) ? each.name : `"${each.name}"`))
    .join(' / ');
  const perNanosecond = below.unit === 'ns' && above.unit !== 'ns';
  return {
    ...above, name, formula, unit: perNanosecond ? 'per ns' : '', method: 'derived', minor: false, about: [],
    coverage: Math.min(above.coverage, below.coverage),
    steps: [{...step, column: top}, {...step, column: bottom}, {...step, kind: '/'}],
  };
}

/**
 * As ct_own_time_is_withheld decides.
 * @param {number} time
 * @param {number} doubtful
 * @param {boolean} isOfCode
 */
function unlessWithheld(time, doubtful, isOfCode) {
  const isAllTranslating = Math.abs(doubtful - 1.7 * time) <= 1e-9 * time;
  return doubtful > (isOfCode ? 0.13 : 0.22) * time && !isAllTranslating ? NaN : time;
}

/**
 * Which of a simulated column's values have too wide a margin, as src/analysis/query/margins.c decides.
 * @param {number} column
 * @param {Selection} selection
 * @param {import('./sums.js').Rows} rows
 * @param {Float64Array} values
 * @returns {(row: number) => boolean}
 */
function wideMargins(column, selection, rows, values) {
  const [replicates, errors, widest] = [8, 2.365, 0.25];
  const sums = cached(() =>
    sum(column, {...selection, time: null}, {...rows, perReplicate: rows.count, count: (replicates + 1) * rows.count}));
  return (row) => {
    const all = Float64Array.from({length: replicates + 1}, (_, at) => sums(null).values[at * rows.count + row]);
    const sampled = all.subarray(1);
    const mean = total(sampled) / replicates;
    const variance = total(sampled.map((value) => (value - mean) ** 2)) * replicates / (replicates - 1);
    return errors * Math.sqrt(variance * values[row] / total(all)) > widest * values[row];
  };
}

/**
 * Gives the series of any column, summing each event only once.
 * @param {Selection} selection
 * @param {import('./sums.js').Rows} rows
 */
export function seriesSource(selection, rows) {
  /** @type {Map<Column, Series>} */
  const known = new Map();

  /**
   * @param {Column} column
   * @returns {Series}
   */
  function ofEvent(column) {
    const {values, samples, squares} = sum(profile.columns.indexOf(column), selection, rows);
    const all = total(values);
    const effectiveSamples = squares > 0 ? all * all / squares : 0;
    const isShaky = column.method === 'simulated' ?
      wideMargins(profile.columns.indexOf(column), selection, rows, values) : () => false;
    const series = {column, values, samples, isShaky, total: all, totalSamples: total(samples)};
    if (!column.underTranslator) return {...series, effectiveSamples};
    const doubtful = sum(profile.columns.indexOf(column), {...selection, ofDoubt: true}, rows).values;
    const choosesCode = selection.where.some(([key]) => keys().get(key)?.of === 'position');
    const isOfCode = choosesCode || Boolean(rows.position || rows.point);
    return {
      ...series,
      values: values.map((value, row) => unlessWithheld(value, doubtful[row], isOfCode)),
      total: unlessWithheld(all, total(doubtful), choosesCode),
      effectiveSamples,
    };
  }

  /**
   * @param {Column} column
   * @param {Step[]} steps
   * @returns {Series}
   */
  function ofMetric(column, steps) {
    const input = (/** @type {number} */ index) => seriesOf(profile.columns[index]);
    const inputs = steps.filter((step) => step.kind === 'input').map((step) => input(step.column));
    return {
      column,
      values: Float64Array.from({length: rows.count}, (_, row) => evaluate(steps, (at) => input(at).values[row])),
      samples: new Float64Array(rows.count),
      isShaky: (row) => inputs.some((each) => each.isShaky(row) || hasFewSamples(each, row)),
      total: evaluate(steps, (at) => input(at).total),
      totalSamples: 0,
      effectiveSamples: 0,
    };
  }

  /**
   * @param {Column} column
   * @returns {Series}
   */
  function seriesOf(column) {
    const series = known.get(column) ?? (column.steps ? ofMetric(column, column.steps) : ofEvent(column));
    known.set(column, series);
    return series;
  }
  return seriesOf;
}

/**
 * @param {Selection} selection
 * @param {string} key
 */
export function tableBy(selection, key) {
  const {of, labels, rowOf} = grouping(key);
  const rows = {[of]: rowOf, count: labels.length, byPhase: key === 'phase', key};
  const source = seriesSource(selection, rows);

  /** @param {Column} column */
  function seriesOf(column) {
    const series = source(column);
    if (key !== 'result' && key !== 'rank') return series;
    const index = profile.columns.indexOf(column);
    const measuring =
      new Set(profile.runs.filter((run) => !run.unmeasured.includes(index)).map((run) => `${run[key]}`));
    const lacksIt = (/** @type {number} */ row) => labels[row].value && !measuring.has(labels[row].value);
    return {...series, values: series.values.map((value, row) => (value === 0 && lacksIt(row) ? NaN : value))};
  }
  return {labels, seriesOf};
}

/**
 * The rows that have something, largest first.
 * @param {Float64Array} values
 */
export function ranked(values) {
  return [...values.keys()].filter((row) => values[row] > 0).sort((a, b) => values[b] - values[a]);
}

/**
 * How far the true share may lie from a value's, in points, at 95%: the wider side of Wilson's interval.
 * @param {Series} series
 * @param {number} value
 */
export function margin(series, value) {
  const n = series.effectiveSamples;
  if (!(n > 0)) return NaN;
  const z = 1.96;
  const share = value / series.total;
  const centre = (share + z * z / (2 * n)) / (1 + z * z / n);
  const halfWidth = z * Math.sqrt(Math.max(share * (1 - share), 0) / n + z * z / (4 * n * n)) / (1 + z * z / n);
  return 100 * (Math.abs(centre - share) + halfWidth);
}
