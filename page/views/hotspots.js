// The table of `clocktick report`, by any key.
import {lineOf} from '../model/annotation.js';
import {grouped, plural} from '../model/format.js';
import {keys, usefulKeys} from '../model/keys.js';
import {profile} from '../model/profile.js';
import {spreadOverRanks} from '../model/ranks.js';
import {choice, currentSelection, go, only, rankedBy, remember, setting} from '../model/state.js';
import {isEstimatedOverTime, isOfData} from '../model/sums.js';
import {hasFewSamples, tableBy} from '../model/table.js';
import {allColumns, cell, columnHeader, formatOf, setFormat, spreadCells, spreadColumns} from '../parts/cells.js';
import {classColour, tint} from '../parts/colours.js';
import {dropdown, emptyState, inTerminal, link, searchBox, skidSwitch, sourceOf, swatch} from '../parts/controls.js';
import {element} from '../parts/dom.js';
import {menuItem, openMenu} from '../parts/popups.js';
import {tableButtons} from '../parts/saving.js';

/** @typedef {import('../model/keys.js').Label} Label */
/** @typedef {import('../model/profile.js').Column} Column */
/** @typedef {import('../model/table.js').Series} Series */

const ROWS_AT_A_TIME = 100;

/**
 * A row of code leads to its source, and any other row to its functions.
 * @param {string} key
 * @param {Label} label
 * @param {Column} column What the row was ranked by, and so what the next view ranks by.
 */
export function rowLink(key, {text, value, place}, column) {
  if (!value) return element('span.dim', {}, text);
  if (place === undefined) {
    return link({...only(key, value), ...rankedBy('hotspots', column), by: null, find: null}, text);
  }
  const anchor = link({...sourceOf(profile.places.function[place], key === 'line' ? lineOf(place) : '',
    key === 'address' ? value.slice('0x'.length) : ''), ...rankedBy('source', column)}, text);
  if (key === 'line') {
    /* Where room is short, the file's name is cut and the line's number stays. */
    const colon = text.lastIndexOf(':');
    anchor.classList.add('file-and-line');
    anchor.replaceChildren(element('span', {}, text.slice(0, colon)), text.slice(colon));
  }
  return anchor;
}

/**
 * @param {string} name A key or a column.
 * @param {string} sortedBy
 * @param {boolean} descending
 */
function sortButton(name, sortedBy, descending, text = name) {
  return element('button.sort', {
    id: `sort-${name}`,
    click: () => go({sort: name, reverse: name === sortedBy && !setting('reverse') ? '1' : null}),
  }, text, name === sortedBy && element('span.arrow', {}, descending ? '↓' : '↑'));
}

/**
 * Missing values come last, and before them the ratios that rest on few samples.
 * @param {number[]} rows
 * @param {Label[]} labels
 * @param {Pick<Series, 'values' | 'isShaky'> | undefined} series None sorts by the labels.
 */
function sortRows(rows, labels, series) {
  const direction = setting('reverse') ? -1 : 1;
  if (!series) {
    const {compare} = new Intl.Collator('en', {numeric: true});
    return rows.sort((a, b) => direction * compare(labels[a].text, labels[b].text));
  }
  const {values, isShaky} = series;
  const doubt = (/** @type {number} */ row) => (Number.isNaN(values[row]) ? 2 : Number(isShaky(row)));
  return rows.sort((a, b) => doubt(a) - doubt(b) || direction * (values[b] - values[a]));
}

function columnsButton() {
  const button = element('button', {
    id: 'columns', 'aria-haspopup': 'dialog',
    click: () => openMenu(button, 'Columns', element('div.items', {}, allColumns().map((column) => {
      const shown = formatOf(column) !== 'hidden';
      return menuItem(column.name, () => setFormat(column, shown ? 'hidden' : 'count'), shown);
    }))),
  }, 'Columns…');
  return allColumns().length > 1 && button;
}

/**
 * @param {string} key
 * @param {Series[]} shown
 */
function remarks(key, shown) {
  const uncoded = shown.filter(({column}) => !column.hasCode && !column.steps && keys().get(key)?.of !== 'context');
  const weighted = keys().get(key)?.isKind ?
    shown.filter(({column}) => column.method === 'sampled' && !column.name.startsWith('instructions')) : [];
  return [
    ...uncoded.map(({column}) => `${column.name} was counted, not sampled, so it belongs to no ${key}.`),
    ...weighted.map(({column}) => `${column.name} gives each kind of instruction's share of the event, not a mix: ` +
      'slow instructions weigh more than their number.'),
  ].map((text) => element('p.note', {}, text));
}

/**
 * @param {string} key
 * @param {Label} label
 * @param {Column} column
 */
function labelCells(key, label, column) {
  const isKind = key === 'class' || key === 'mix';
  const colour = isKind ? classColour(label.value) : label.phase !== undefined && tint(label.phase);
  const id = profile.places.function[label.place ?? -1];
  const callers = key === 'function' && profile.hasStacks &&
    link({...rankedBy('flame', column), flame: 'inverted', zoom: `${id}`}, 'callers');
  return [
    element('td.name', {}, element('div.line', {}, colour && swatch(colour), rowLink(key, label, column),
      callers && element('span.extra', {}, callers))),
    keys().get(key)?.detail && element(`td.detail.${key}`, {title: label.detail}, label.detail),
  ];
}

/**
 * The spread over ranks of the column that the rows are sorted by, or else of the first that has one. Its members
 * are named as in report's JSON, such as "cycles:imbalance".
 * @param {Series[]} shown
 * @param {import('../model/sums.js').Selection} selection
 * @param {string} key
 */
function chosenSpread(shown, selection, key) {
  const nameOf = (/** @type {Series} */ {column}, /** @type {string} */ member) => `${column.name}:${member}`;
  const sorting = shown.filter((series) =>
    [series.column.name, ...spreadColumns.map(([member]) => nameOf(series, member))].includes(setting('sort')));
  for (const series of [...sorting, ...shown]) {
    const spread = spreadOverRanks(series.column, selection, key);
    if (!spread) continue;
    return {series, spread, columns: spreadColumns.map(([member, heading, meaning]) =>
      ({name: nameOf(series, member), heading, meaning, values: spread[member],
        isShaky: (/** @type {number} */ row) => member === 'imbalance' && hasFewSamples(series, row)}))};
  }
  return null;
}

/**
 * @param {string} key
 * @param {Column[]} columns
 * @param {string} sortedBy The key, or one of the columns.
 * @param {boolean} isReordered Whether the table has an order that `report` cannot give.
 */
function command(key, columns, sortedBy, isReordered) {
  const ratios = columns.filter((column) => !profile.columns.includes(column));
  const nameOf = (/** @type {string} */ name) => {
    const ratio = ratios.findIndex((column) => column.name === name);
    return ratio < 0 ? name : `ratio${ratio + 1}`;
  };
  const summed = columns.filter((column) => !column.steps);
  const show = ['samples', 'percent'].find((format) =>
    summed.length > 0 && summed.every((column) => formatOf(column) === format));
  const differences = [setting('find') && 'without the search', isReordered && 'in another order'].filter(Boolean);
  return inTerminal('report', [
    '--by', key,
    ...ratios.flatMap(({name, formula}) => ['--metric', `${nameOf(name)}=${formula}`]),
    ...(columns.length > 0 ? ['--columns', columns.map(({name}) => nameOf(name)).join(',')] : []),
    '--sort', nameOf(sortedBy),
    ...(show ? ['--show', show] : []),
    ...(differences.length > 0 ? ['--top', '0'] : []),
  ], differences.join(', and '));
}

/**
 * @param {Column} column
 * @returns {boolean}
 */
function isSimulated({method, steps}) {
  return steps?.every((step) => step.kind !== 'input' || isSimulated(profile.columns[step.column])) ??
    method === 'simulated';
}

export function hotspots() {
  const key = choice('by', usefulKeys());
  const selection = currentSelection();
  const {labels, seriesOf} = tableBy(selection, key);
  const shown = allColumns().filter((column) => formatOf(column) !== 'hidden' &&
    (isSimulated(column) || !isOfData(selection, key))).map(seriesOf);
  const formats = shown.map(({column}) => formatOf(column));
  const ranks = chosenSpread(shown, selection, key);
  const sortable = [...shown.map((series) => ({...series, name: series.column.name})), ...ranks?.columns ?? []];
  const sortedBy = choice('sort', [...sortable.map(({name}) => name), key]);
  const descending = (sortedBy !== key) !== Boolean(setting('reverse'));
  const present = [...labels.keys()].filter((row) => shown.some(({values, column}) => !column.steps && values[row]) ||
    (shown.every(({column}) => column.steps) && seriesOf(profile.columns[0]).values[row]));
  const sorted = sortRows(present, labels, sortable.find(({name}) => name === sortedBy));
  const detail = keys().get(key)?.detail;
  const isOfSpread = ranks?.columns.some(({name}) => name === sortedBy);
  const measure = (isOfSpread ? ranks?.series : shown.find(({column}) => column.name === sortedBy) ?? shown[0])
    ?.column ?? profile.columns[0];

  /** @param {string} name */
  const order = (name) => ({'aria-sort': name === sortedBy && (descending ? 'descending' : 'ascending'), scope: 'col'});
  const head = element('thead', {},
    element('tr', {},
      element('th', order(key), sortButton(key, sortedBy, descending)),
      detail && element('th', {scope: 'col'}, detail),
      shown.map((series, at) => element(`th.number.as-${formats[at]}`, order(series.column.name),
        columnHeader(series, sortButton(series.column.name, sortedBy, descending), selection.raw,
          Boolean(selection.time) && profile.columns.includes(series.column) &&
            isEstimatedOverTime(profile.columns.indexOf(series.column))))),
      ranks?.columns.map(({name, heading, meaning}, at) => element('th.number.spread', {...order(name), title: meaning},
        sortButton(name, sortedBy, descending, heading),
        at === 0 && element('div.subtitle', {}, `${ranks.series.column.name} over ranks`)))),
    element('tr.total', {}, element('td', {colspan: detail ? 2 : 1}, `Total of ${plural(sorted.length, 'row')}`),
      shown.map((series, at) => cell(series, -1, formats[at])),
      ranks && element('td.spread', {colspan: ranks.columns.length})));
  const body = element('tbody');
  const foot = element('div.table-foot');

  const terminal = element('div');

  function foundRows() {
    const sought = setting('find').toLowerCase();
    return !sought ? sorted :
      sorted.filter((row) => `${labels[row].text}\n${labels[row].detail ?? ''}`.toLowerCase().includes(sought));
  }
  const saving = tableButtons('hotspots', () => [
    [key, ...(detail ? [detail] : []), ...sortable.map(({name}) => name)],
    ...foundRows().map((row) =>
      [labels[row].text, ...(detail ? [labels[row].detail ?? ''] : []), ...sortable.map(({values}) => values[row])]),
  ]);

  function fill() {
    const limit = Math.max(Number(setting('rows')) || 0, ROWS_AT_A_TIME);
    const found = foundRows();
    body.replaceChildren(...found.slice(0, limit).map((row) =>
      element('tr', {}, labelCells(key, labels[row], measure),
        shown.map((series, at) => cell(series, row, formats[at])),
        ranks && spreadCells(ranks.series, ranks.spread, row, formatOf(ranks.series.column)))));
    const nothing = sorted.length > 0 ? `No ${key} matches “${setting('find')}”.` :
      'Nothing was measured in this selection.';
    foot.replaceChildren(found.length === 0 ? emptyState(nothing) : found.length <= limit ? '' :
      element('button', {id: 'more', click: () => showRows(limit * 2)},
        `Show more (${grouped(found.length - limit)} left)`));
    terminal.replaceChildren(command(key, shown.map(({column}) => column), sortedBy === key ? key : measure.name,
      Boolean(isOfSpread || setting('reverse'))));
  }
  /** @param {number} limit */
  function showRows(limit) {
    remember({rows: `${limit}`});
    fill();
  }
  fill();

  return [
    element('div.toolbar', {},
      dropdown('by', 'Group by', usefulKeys().map((name) => [name]), key, (by) => go({by, find: null, rows: null})),
      searchBox('find', 'Search rows', fill), element('span.spacer'), skidSwitch(), columnsButton(), saving),
    ...remarks(key, shown),
    element('div.card.flush', {}, element('table.hotspots', {id: 'hotspots'}, head, body), foot),
    terminal,
  ];
}
