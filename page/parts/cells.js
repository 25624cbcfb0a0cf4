// A numeric column of the hotspots table: its header, its menu and its cells.
import {MISSING, count, grouped, percent, scientific} from '../model/format.js';
import {profile} from '../model/profile.js';
import {go, pairs, settingList} from '../model/state.js';
import {ENOUGH_SAMPLES, hasFewSamples, margin, ratioColumn} from '../model/table.js';
import {bar, methodTag} from './controls.js';
import {element} from './dom.js';
import {explanation} from './explain.js';
import {hideTooltip, menuItem, openMenu, showTooltip} from './popups.js';

/** @typedef {import('../model/profile.js').Column} Column */
/** @typedef {import('../model/ranks.js').Spread} Spread */
/** @typedef {import('../model/table.js').Series} Series */

/** Each format, and its name in the menu. */
const formats = [['count', 'Count'], ['digits', 'All digits'], ['scientific', 'Scientific'], ['percent', 'Percent'],
  ['bar', 'Bar'], ['samples', 'Raw samples']];

/** The profile's columns, then the ratios that the user added. */
export function allColumns() {
  const ratios = settingList('ratio').map((text) => text.split('/').map(Number))
    .filter(([top, bottom]) => profile.columns[top] && profile.columns[bottom]);
  return [...profile.columns, ...ratios.map(([top, bottom]) => ratioColumn(top, bottom))];
}

/**
 * @param {Column} column
 * @param {string} format
 */
function suits(column, format) {
  return format === 'samples' ? column.method === 'sampled' : !column.steps || !['percent', 'bar'].includes(format);
}

/**
 * One of the formats, or 'hidden'.
 * @param {Column} column
 */
export function formatOf(column) {
  const chosen = pairs('show').find(([, name]) => name === column.name)?.[0];
  if (chosen === 'hidden' || formats.some(([format]) => format === chosen && suits(column, format))) return `${chosen}`;
  return column.minor ? 'hidden' : column === profile.columns[0] ? 'bar' : 'count';
}

/**
 * @param {Column} column
 * @param {string} format
 */
export function setFormat(column, format) {
  const others = pairs('show').filter(([, name]) => name !== column.name);
  go({show: [...others, [format, column.name]].map((pair) => pair.join('='))});
}

/**
 * @param {Series} series
 * @param {number} value
 * @param {number} samples
 * @param {string} format
 */
function textOf(series, value, samples, format) {
  if (Number.isNaN(value)) return MISSING;
  if (format === 'samples') return grouped(samples);
  if (format === 'percent') return percent(value / series.total);
  if (format === 'scientific') return scientific(value);
  return format === 'digits' ? grouped(value) : count(value, series.column.unit);
}

/**
 * @param {Series} series
 * @param {number} value
 */
export function shareWithMargin(series, value) {
  const points = margin(series, value);
  return [element('span.share', {}, percent(value / series.total)),
    series.column.method === 'sampled' &&
      element('span.margin', {title: '95% interval of the share, from sampling alone'},
      Number.isNaN(points) ? '' : `±${points.toFixed(1)}`)];
}

/** @param {string} text */
function shakyCell(text, why = `Rests on fewer than ${ENOUGH_SAMPLES} samples`) {
  return element('td.number.dim', {title: why}, element('span.figure', {}, `~${text}`));
}

/**
 * @param {Series} series
 * @param {number} row -1 for the total.
 * @param {string} format
 */
export function cell(series, row, format) {
  const value = row < 0 ? series.total : series.values[row];
  const text = textOf(series, value, row < 0 ? series.totalSamples : series.samples[row], format);
  if (Number.isNaN(value)) return element('td.number.dim', {title: 'Not measured here, or a division by zero'}, text);
  const isShaky = row >= 0 && series.isShaky(row);
  const why = series.column.method === 'simulated' ? 'Uncertain by more than a quarter' : undefined;
  if (isShaky && format !== 'bar') return shakyCell(text, why);
  const figure = element('span.figure', {title: isShaky && why}, isShaky ? `~${text}` : text);
  if (format !== 'bar') return element(value === 0 ? 'td.number.dim' : 'td.number', {}, figure);
  return element('td.number', {}, element('div.with-bar', {}, figure,
    row >= 0 && [...shareWithMargin(series, value), bar(value / series.total)]));
}

/**
 * The columns of a spread over ranks: each one's member, heading and meaning.
 * @type {[keyof Spread, string, string][]}
 */
export const spreadColumns = [
  ['min', 'min', 'The least that any rank has'],
  ['mean', 'mean', 'The mean over the ranks that measured it'],
  ['max', 'max', 'The most that any rank has'],
  ['rank', 'on rank', 'The rank that has the most'],
  ['imbalance', 'imbalance', 'How far max exceeds the mean: 0% is even, and 100% is twice the mean'],
];

/**
 * @param {Series} series
 * @param {Spread} spread
 * @param {number} row
 * @param {string} format That of the series.
 */
export function spreadCells(series, spread, row, format) {
  const inEvents = ['digits', 'scientific'].includes(format) ? format : 'count';
  return spreadColumns.map(([member]) => {
    const value = spread[member][row];
    if (member === 'imbalance' && value >= 0 && hasFewSamples(series, row)) return shakyCell(percent(value));
    return element(`td.number.spread.${member}`, {}, member === 'imbalance' ? percent(value) :
      textOf(series, value, 0, member === 'rank' ? 'digits' : inEvents));
  });
}

/**
 * @param {Series} series
 * @param {HTMLElement} button
 * @param {boolean} raw
 */
function openColumnMenu(series, button, raw) {
  const {column} = series;
  const index = profile.columns.indexOf(column);
  const largest = series.values.reduce((most, value, row) => (value > series.values[most] ? row : most), 0);
  const divisors = index < 0 ? [] : profile.columns.filter((other) => other !== column && !other.steps);
  const ratios = settingList('ratio');
  const otherRatios = ratios.filter((_, at) => allColumns()[profile.columns.length + at]?.name !== column.name);
  openMenu(button, column.name, element('div.side-by-side', {},
    element('div.items', {},
      element('h3', {}, 'Show as'),
      formats.filter(([format]) => suits(column, format)).map(([format, name]) => menuItem(
        [name, element('span.dim', {}, format === 'bar' ? bar(series.values[largest] / series.total) :
          textOf(series, series.values[largest], series.samples[largest], format))],
        () => setFormat(column, format), format === formatOf(column))),
      divisors.length > 0 && element('h3', {}, 'Add a ratio: divide by'),
      divisors.map((other) => menuItem(other.name,
        () => go({ratio: [...new Set([...ratios, `${index}/${profile.columns.indexOf(other)}`])]}))),
      element('hr'),
      index < 0 ? menuItem('Remove', () => go({ratio: otherRatios})) :
        menuItem('Hide', () => setFormat(column, 'hidden'))),
    element('div.about', {}, element('h4', {}, column.name, methodTag(column.method)), explanation(series, raw))));
}

/**
 * What goes in a column's header beside the button that sorts by it.
 * @param {Series} series
 * @param {HTMLElement} sortButton
 * @param {boolean} raw
 * @param {boolean} estimated Whether the selection makes its numbers estimates.
 */
export function columnHeader(series, sortButton, raw, estimated) {
  const {column} = series;
  const format = formatOf(column);
  const inUnits = column.unit !== 'events' && (column.unit !== 'ns' || ['digits', 'scientific'].includes(format));
  const unit = format === 'samples' ? 'samples' : inUnits && format !== 'percent' ? column.unit : '';
  const menuButton = element('button.more', {
    id: `menu-${column.name}`, 'aria-label': `About ${column.name}, formats and ratios`, 'aria-haspopup': 'dialog',
    click: () => openColumnMenu(series, menuButton, raw),
  }, '⋯');
  sortButton.addEventListener('pointerenter',
    (event) => showTooltip(event, element('h4', {}, column.name), explanation(series, raw)));
  sortButton.addEventListener('pointerleave', hideTooltip);
  return [element('div.title', {}, sortButton, menuButton),
    element('div.subtitle', {}, [estimated ? 'estimated' : column.method, unit].filter(Boolean).join(', '))];
}
