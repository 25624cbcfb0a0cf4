// What was run, what it cost, where, and how far to trust that.
import {count, countsWaiting, grouped, plural, quantity, seconds} from '../model/format.js';
import {grouping, usefulKeys} from '../model/keys.js';
import {columnNamed, isCountedRun, profile} from '../model/profile.js';
import {spreadOverRanks} from '../model/ranks.js';
import {currentEvent, currentSelection, rankedBy} from '../model/state.js';
import {isEstimatedOverTime} from '../model/sums.js';
import {ranked, seriesSource, tableBy} from '../model/table.js';
import {shareWithMargin, spreadCells, spreadColumns} from '../parts/cells.js';
import {classColour, stateColour, tint} from '../parts/colours.js';
import {bar, card, emptyState, link, methodTag, swatch} from '../parts/controls.js';
import {element} from '../parts/dom.js';
import {howObtained} from '../parts/explain.js';
import {tableButtons} from '../parts/saving.js';
import {presentLabels} from '../parts/selection.js';
import {advice} from './advice.js';
import {rowLink} from './hotspots.js';

/** @typedef {import('../model/sums.js').Selection} Selection */
/** @typedef {import('../model/table.js').Series} Series */

const TOP_ROWS = 8;
const MOST_TILES = 5;
const MOST_LISTED = 4;

/**
 * @param {string} name
 * @param {string} figure
 * @param {import('../parts/dom.js').Child} remark
 */
function tile(name, figure, remark) {
  return element('div.tile', {}, element('h3', {title: name}, name), element('p.figure', {}, figure),
    element('p.dim', {}, remark));
}

/**
 * The time that the selection spans, and how many ranks and threads have anything in it.
 * @param {Selection} selection
 */
function extentTile(selection) {
  const {where, time} = selection;
  const company = ['rank', 'thread'].filter((key) => usefulKeys().includes(key)).flatMap((key) => {
    const chosen = where.filter(([name]) => name === key).map(([, value]) => value);
    const {length} = presentLabels(key, selection).filter(({value}) => chosen.length === 0 || chosen.includes(value));
    return length > 0 ? plural(length, key) : [];
  }).join(', ');
  const native = time ? 0 : profile.runs.reduce((longest, run) => Math.max(longest, run.nativeDuration), 0);
  const remark = [company, native ? 'run natively' : isCountedRun() && 'under counting'].filter(Boolean).join(', ');
  const name = where.length > 0 ? 'Elapsed, whole run' : 'Elapsed';
  if (!time) return tile(name, count(native || profile.duration, 'ns'), remark);
  const [from, to] = time.map((slice) => Math.min(slice * profile.slice, profile.duration));
  return tile(`From ${seconds(from)} to ${seconds(to)} s`, count(to - from, 'ns'), remark);
}

/**
 * @param {Series[]} totals
 * @param {(series: Series) => string} methodOf
 * @param {Selection} selection
 */
function tiles(totals, methodOf, selection) {
  const ofColumns = totals.filter(({column}) => !column.minor).map((series) => {
    const {column, total, totalSamples} = series;
    const basis = column.method === 'sampled' ? `from ${plural(totalSamples, 'sample')}` : methodOf(series);
    return column.steps ? tile(column.name, count(total), column.unit || 'derived') :
      tile(column.name, quantity(total, column.unit), column.measured ? basis : 'not measured');
  });
  const ofLevels = profile.tracks.filter((track) => track.isLevel).map(({name, unit, values}) => {
    const known = values.slice(...selection.time ?? []).flatMap((value) => value ?? []);
    const mean = known.reduce((all, value) => all + value, 0) / known.length;
    const basis = profile.runs.length > 1 ? `mean for one ${usefulKeys().includes('rank') ? 'rank' : 'run'}` :
      selection.time ? "range's mean" : "whole run's mean";
    return tile(name, quantity(mean, unit), selection.where.length > 0 ? `${basis}, unfiltered` : basis);
  });
  return element('div.tiles', {}, extentTile(selection), [...ofColumns, ...ofLevels].slice(0, MOST_TILES));
}

/**
 * The largest rows by a key.
 * @param {string} title
 * @param {string} key
 * @param {number} column
 * @param {Selection} selection
 */
function ranking(title, key, column, selection, remark = '', name = key) {
  const {labels, seriesOf} = tableBy(selection, key);
  const series = seriesOf(profile.columns[column]);
  const all = ranked(series.values).filter((row) => labels[row].value || key === 'mix');
  if (all.length === 0 && name !== 'function') return null;
  /* In a stripped program, the few lines that are known would pass for its hottest. */
  if (key === 'line' && all.reduce((known, row) => known + series.values[row], 0) < series.total / 2) return null;
  const withheld = series.values.filter((value, row) => Number.isNaN(value) && series.samples[row] > 0).length;
  const remarks = [remark, withheld > 0 && `This leaves out ${plural(withheld, 'row')} whose time is not known.`];
  const rows = all.slice(0, TOP_ROWS);
  if (key === 'phase') rows.sort((a, b) => Number(labels[a].value) - Number(labels[b].value));
  const section = card(title, rows.length + withheld === 0 && emptyState('Nothing was measured in this selection.'),
    element('table.ranking', {}, rows.map((row) => {
      const label = labels[row];
      const value = series.values[row];
      const colour = key === 'mix' ? classColour(label.value) : key === 'state' ? stateColour(label.value) :
        label.phase === undefined ? undefined : tint(label.phase);
      return element('tr', {},
        element('td.name', {}, element('div.line', {}, colour && swatch(colour), rowLink(key, label, series.column),
          label.detail && element(key === 'line' ? 'code.aside' : 'span.aside', {title: label.detail}, label.detail))),
        element('td.number', {},
          element('div.with-bar', {}, element('span.figure', {}, count(value, series.column.unit)),
          shareWithMargin(series, value), bar(value / series.total, colour))));
    })), remarks.map((text) => text && element('p.dim.remark', {}, text)));
  section.firstElementChild?.append(element('span.dim', {}, `by ${series.column.name}`),
    link({...rankedBy('hotspots', series.column), by: key},
      all.length > TOP_ROWS ? `All ${grouped(all.length)}` : 'Table'),
    tableButtons(name, () => [[key, series.column.name, 'percent'],
      ...all.map((row) => [labels[row].text, series.values[row], 100 * series.values[row] / series.total])]));
  return section;
}

/**
 * The functions in which the busiest rank is furthest above the mean, which is what the others wait for.
 * @param {number} column
 * @param {Selection} selection
 */
function imbalances(column, selection) {
  const spread = spreadOverRanks(profile.columns[column], selection, 'function');
  const rows = spread ? ranked(spread.max.map((most, row) => most - spread.mean[row])).slice(0, TOP_ROWS) : [];
  if (!spread || rows.length === 0) return null;
  const {labels, seriesOf} = tableBy(selection, 'function');
  const series = seriesOf(profile.columns[column]);
  const section = card('Least even over ranks', element('table.ranking', {id: 'imbalances'},
    element('thead', {}, element('tr', {}, element('th'),
      spreadColumns.map(([, heading, title]) => element('th.number.spread', {title}, heading)))),
    element('tbody', {}, rows.map((row) => element('tr', {},
      element('td.name', {}, element('div.line', {}, rowLink('function', labels[row], series.column),
        element('span.aside', {}, labels[row].detail))),
      spreadCells(series, spread, row, 'count'))))));
  section.firstElementChild?.append(
    element('span.dim', {}, `by how far the busiest rank's ${series.column.name} exceeds the mean`),
    link({...rankedBy('hotspots', series.column), by: null}, 'Table'),
    tableButtons('imbalances', () => [
      ['function', ...spreadColumns.map(([member]) => `${series.column.name}:${member}`)],
      ...rows.map((row) => [labels[row].text, ...spreadColumns.map(([member]) => spread[member][row])])]));
  return section;
}

/** @param {Selection} selection */
function rankings(selection) {
  const column = currentEvent(true);
  if (column < 0) return [];
  const useful = usefulKeys();
  const clock = profile.columns.findIndex((each) => each.unit === 'ns' && each.method === 'sampled' && each.measured &&
    !countsWaiting(each.name));
  const isMix = profile.columns[column].name.startsWith('instructions');
  const isTimed = isMix && profile.columns[column].method === 'exact' && clock >= 0 &&
    seriesSource(selection, {count: 1})(profile.columns[clock]).total > 0;
  /* Most of wall-clock may be that of idle threads. */
  const isWall = profile.columns[column].name === 'wall-clock';
  const hot = isTimed || (isWall && clock >= 0) ? clock : column;
  const spread = ['rank', 'result', 'thread'].find((key) => useful.includes(key) && grouping(key).labels.length > 1);
  /** @type {(title: string, key: string, name: string) => HTMLElement | null} */
  const ifMeasured = (title, key, name) => {
    const measure = columnNamed(name);
    return measure && useful.includes(key) ?
      ranking(title, key, profile.columns.indexOf(measure), selection, '', `${name}-by-${key}`) : null;
  };
  return [
    element('div.pairs', {}, ranking('Hottest functions', 'function', hot, selection),
      ranking('Hottest lines', 'line', hot, selection) ?? ranking('Modules', 'module', hot, selection)),
    imbalances(hot, selection),
    element('div.pairs', {}, ifMeasured('Where it waits', 'function', 'wait'),
      ifMeasured('What the others wait for', 'function', 'wait-caused'),
      ifMeasured("Threads' states", 'state', 'wall-clock'),
      !columnNamed('wait') && ifMeasured('Elapsed, idle threads too', 'function', 'wall-clock'),
      ifMeasured('Arrays', 'data', 'l2-misses'),
      useful.includes('region') && ranking('Regions', 'region', hot, selection),
      ifMeasured('Most called', 'function', 'entries')),
    element('div.pairs', {}, useful.includes('phase') && ranking('Phases', 'phase', column, selection),
      ranking(isMix ? 'Instruction mix' : 'Kinds of instruction', 'mix', column, selection,
        isMix ? '' : 'A share of the event, not a mix: slow instructions weigh more than their number.'),
      spread && ranking(`${spread[0].toUpperCase()}${spread.slice(1)}s`, spread, column, selection)),
  ];
}

/**
 * @param {Series[]} totals
 * @param {(series: Series) => string} methodOf
 * @param {boolean} raw
 */
function methods(totals, methodOf, raw) {
  const section = card('How each number was obtained', element('table.methods', {}, totals.map((series) => element(
    'tr', {},
    element('th', {scope: 'row'}, series.column.name),
    element('td.number', {}, quantity(series.total, series.column.unit)),
    element('td', {}, methodTag(methodOf(series))),
    element('td', {}, series.column.about[0] && `${series.column.about[0][1]} `,
      element('span.dim', {}, methodOf(series) === series.column.method ? howObtained(series, raw) :
        `It is ${series.column.method} for the run and for each phase; the share in a time range is estimated.`))))));
  section.firstElementChild?.append(tableButtons('totals', () => [['column', 'total', 'unit', 'method'],
    ...totals.map((series) => [series.column.name, series.total, series.column.unit, methodOf(series)])]));
  return section;
}

function machine() {
  /** @type {[string, (run: import('../model/profile.js').Run) => string][]} */
  const facts = [
    ['Command', (run) => run.command],
    ['Ended', (run) =>
      (!run.complete ? 'the recording is incomplete' : run.status < 0 ? '' : `exit status ${run.status}`)],
    ['Started', (run) =>
      (run.started ? `${new Date(run.started).toISOString().slice(0, 19).replace('T', ' ')} UTC` : '')],
    ['Host', (run) => run.host],
    ['Processor', (run) => run.cpu],
    ['Kernel', (run) => run.kernel],
    ['Result', (run) => run.result],
    ['Recorded by', (run) => `clocktick ${run.version}`],
  ];
  return card('The run and the machine', element('dl', {}, facts.flatMap(([name, read]) => {
    const values = [...new Set(profile.runs.map(read))].filter(Boolean);
    const rest = values.length > MOST_LISTED ? ` and ${values.length - MOST_LISTED} more` : '';
    return values.length === 0 ? [] :
      [element('dt', {}, name), element('dd', {}, values.slice(0, MOST_LISTED).join(', ') + rest)];
  })));
}

export function summary() {
  const selection = currentSelection();
  const totals = profile.columns.map(seriesSource(selection, {count: 1}));
  const isFiltered = selection.time || selection.where.length > 0;
  /** @param {Series} series */
  const methodOf = ({column}) =>
    (selection.time && isEstimatedOverTime(profile.columns.indexOf(column)) ? 'estimated' : column.method);
  const {notes} = profile;
  return [element('div.summary', {},
    advice(Boolean(isFiltered)),
    tiles(totals, methodOf, selection),
    notes.length > 0 && element('section.card.warnings', {'aria-label': 'Warnings'}, element('h2', {}, 'Warnings'),
      element('ul', {}, notes.map((note) => element('li', {}, note)))),
    rankings(selection),
    methods(totals, methodOf, selection.raw),
    machine())];
}
