// The strip above every view: the whole run at a glance, and the filters in force.
import {percent, quantity} from '../model/format.js';
import {grouping, usefulKeys} from '../model/keys.js';
import {cached, profile} from '../model/profile.js';
import {currentEvent, currentSelection, events, go, only, settingList} from '../model/state.js';
import {everything, isEstimatedOverTime, occupiedRows, sum, sumOverTime} from '../model/sums.js';
import {dropdown, methodTag} from './controls.js';
import {byId, element} from './dom.js';
import {axisFor, makeSelectable, phaseBands, rates, stackedPlot} from './plot.js';
import {rangeFields} from './range.js';

/** @typedef {import('../model/sums.js').Selection} Selection */

/** @type {{of: 'context', rowOf: Int32Array, count: number}} */
export const unsplit = {of: 'context', rowOf: new Int32Array(), count: 1};

/** A column over the whole run, with no filter. */
export const wholeRun = cached((/** @type {number} */ column) => {
  const {values, samples} = sum(column, everything, {count: 1});
  return {value: values[0], samples: samples[0], slices: sumOverTime(column, everything, unsplit)[0]};
});

/**
 * @param {number} column
 * @param {Selection} selection
 */
function overview(column, selection) {
  const span = [0, profile.sliceCount];
  const whole = wholeRun(column);
  const axis = axisFor(span, whole.samples);
  const all = rates(whole.slices, axis);
  const kept = selection.where.length > 0 ? rates(sumOverTime(column, selection, unsplit)[0], axis) : all;
  const layers = [
    {values: kept, colour: 'var(--accent-soft)'},
    {values: all.map((value, bucket) => value - (kept[bucket] || 0)), colour: 'var(--ghost)'},
  ];
  return makeSelectable(element('div.surface.overview', {id: 'overview', title: 'Drag to select a time range'},
    element('div.plot', {}, stackedPlot(layers, axis, Math.max(...all))),
    profile.phases.length > 0 && phaseBands(span)), span, selection.time);
}

const presentByQuestion = cached((/** @type {string} */ question) => {
  const [key, selection] = JSON.parse(question);
  const {of, labels, rowOf} = grouping(key);
  const occupied = occupiedRows(key, selection);
  if (occupied) return labels.filter((label, row) => label.value && occupied[row]);
  /* The columns of exact counts all come from the same facts. */
  const firstExact = events().find(({amount}) => amount >= 0);
  const sums = events().filter((column) => column.amount < 0 || column === firstExact).map((column) =>
    sum(profile.columns.indexOf(column), selection, {[of]: rowOf, count: labels.length}).values);
  return labels.filter((label, row) => label.value && sums.some((values) => values[row] > 0));
});

/**
 * A key's labels that have anything under the filters on other keys.
 * @param {string} key
 * @param {Selection} selection
 */
export function presentLabels(key, {where, time, raw}) {
  const others = where.filter(([name]) => name !== key);
  const all = grouping(key).labels.filter((label) => label.value);
  return all.length > 0 && (time || others.length > 0) ?
    presentByQuestion(JSON.stringify([key, {where: others, time, raw}])) : all;
}

/**
 * @param {string} key
 * @param {Selection} selection
 */
function keyFilter(key, selection) {
  const chosen = selection.where.find(([name]) => name === key)?.[1] ?? '';
  const offered = new Set(presentLabels(key, key === 'phase' ? everything : selection));
  const labels = grouping(key).labels.filter((label) => offered.has(label) || (chosen && label.value === chosen))
    .sort((a, b) => a.text.localeCompare(b.text, 'en', {numeric: true}));
  const control = dropdown(`only-${key}`, key[0].toUpperCase() + key.slice(1),
    [['', 'all'], ...labels.map((label) => [label.value, label.text])], chosen, (value) => go(only(key, value)));
  control.classList.toggle('active', chosen !== '');
  return control;
}

/** @param {string[]} condition */
function chip(condition) {
  const text = condition.join('=');
  return element('button.chip', {
    title: `Remove the filter ${text}`,
    click: () => go({where: settingList('where').filter((each) => each !== text)}),
  }, element('span', {}, condition.join(' = ')), '×');
}

/**
 * @param {number} column
 * @param {Selection} selection
 */
function extent(column, selection) {
  const {name, unit} = profile.columns[column];
  const whole = wholeRun(column).value;
  if (!selection.time && selection.where.length === 0) {
    return element('p.extent', {}, `Whole run: ${quantity(whole, unit)} ${name}`);
  }
  const value = sum(column, selection, {count: 1}).values[0];
  return element('p.extent', {id: 'extent', role: 'status'},
    selection.time && isEstimatedOverTime(column) && methodTag('estimated'),
    element('b', {}, percent(value / whole)), ` of ${name}: ${quantity(value, unit)}`,
    element('button', {id: 'clear', click: () => go({where: null, time: null})}, 'Clear'));
}

export function clearSelectionStrip() {
  byId('selection').replaceChildren();
}

/** @param {boolean} withOverview */
export function drawSelectionStrip(withOverview) {
  const selection = currentSelection();
  const column = currentEvent();
  if (column < 0) return;
  const menus = ['phase', 'rank', 'result', 'thread'].filter((key) =>
    usefulKeys().includes(key) && grouping(key).labels.length > 1 &&
      !(key === 'result' && usefulKeys().includes('rank')));
  const inMenus = menus.map((key) => selection.where.find(([name]) => name === key));
  const {control, update} = rangeFields(null);
  if (!control.isConnected) {
    byId('selection').append(element('div.toolbar', {}, control, element('div', {id: 'filters'})),
      element('div', {id: 'whole-run'}));
  }
  update();
  byId('filters').replaceChildren(...menus.map((key) => keyFilter(key, selection)),
    ...selection.where.filter((condition) => !inMenus.includes(condition)).map(chip), extent(column, selection));
  byId('whole-run').replaceChildren(...(withOverview ? [overview(column, selection)] : []));
}
