// Says what a column is and how it was obtained.
import {count, grouped, percent, plural} from '../model/format.js';
import {element} from './dom.js';

/** @typedef {import('../model/table.js').Series} Series */

/** @type {Record<string, string>} */
const methods = {
  exact: 'Every instruction was counted as it ran.',
  counted: 'Counted in full, but not tied to any function or line.',
  scaled: 'Counted for part of the time, since it shared a counter, and scaled up to the whole.',
  estimated: 'Estimated from other measurements.',
  simulated: 'From a model of the caches, which was given a sample of the addresses.',
};

/**
 * @param {import('../model/profile.js').Column} column
 * @param {boolean} raw
 */
function precision(column, raw) {
  if (column.precise === 1) return 'Precise: each sample points at its cause.';
  const opening = column.precise > 0 ? `${percent(column.precise)} are precise; the rest are` : 'Not precise:';
  if (raw) return `${opening} shown where they landed, past their cause.`;
  return column.skid === 'window' ?
    `${opening} moved back one instruction for skid, though the cause may be up to ten earlier.` :
    `${opening} corrected for skid.`;
}

/**
 * @param {Series} series
 * @param {boolean} raw
 */
function sampling({column, total, totalSamples}, raw) {
  const rate = column.frequency ? ` at ${grouped(column.frequency)} Hz` : '';
  if (totalSamples === 0) return `No samples${rate}.`;
  const period = column.period || total / totalSamples;
  const each = column.unit === 'ns' ? count(period, 'ns') : plural(Math.round(period), 'event');
  return `${plural(totalSamples, 'sample')}${rate}, each standing for ${each}${column.period ? '' : ' on average'}. ` +
    precision(column, raw) + (column.underTranslator ? ' Taken under exact counting.' : '');
}

/**
 * @param {Series} series
 * @param {boolean} raw
 */
export function howObtained(series, raw) {
  const {column} = series;
  if (column.formula) return `Worked out as ${column.formula}.`;
  if (!column.measured) return 'Not measured.';
  const coverage = column.coverage < 0.9995 ? ` Measured ${percent(column.coverage)} of the time.` : '';
  return (column.method === 'sampled' ? sampling(series, raw) : methods[column.method]) + coverage;
}

/**
 * Paragraphs on what the event means and how it was obtained.
 * @param {Series} series
 * @param {boolean} raw
 */
export function explanation(series, raw) {
  return [...series.column.about, ['How it was obtained', howObtained(series, raw)]]
    .map(([heading, text]) => element('p', {}, heading && element('b', {}, `${heading}. `), text));
}
