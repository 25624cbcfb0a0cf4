// The table of `clocktick diff`, which is all that its page holds.
import {MISSING, count, grouped} from '../model/format.js';
import {choice, go, setting} from '../model/state.js';
import {dropdown, emptyState, searchBox, switcher} from '../parts/controls.js';
import {cssPercent, element} from '../parts/dom.js';
import {labelText, reportButtons} from '../parts/reports.js';

/** @typedef {import('../model/profile.js').Report} Report */
/** @typedef {import('../model/profile.js').ReportRow} ReportRow */
/** @typedef {import('../model/profile.js').ReportColumn} ReportColumn */

const MOST_ROWS = 300;
const ORDERS = ['change', 'before', 'after'];

/**
 * @param {number | null} before
 * @param {number | null} after
 */
function relative(before, after) {
  if (before === null || after === null) return MISSING;
  if (before === after) return '0%';
  const change = 100 * (after - before) / Math.abs(before);
  if (!Number.isFinite(change)) return 'new';
  return `${change > 0 ? '+' : ''}${Math.abs(change) < 0.1 ? change.toPrecision(2) : change.toFixed(1)}%`;
}

/**
 * @param {ReportColumn} column
 * @param {number | null} change
 * @param {boolean | null} significant
 */
function verdict(column, change, significant) {
  if (!change) return '';
  if (significant === null) return 'noise unknown';
  if (column.method === 'exact' && !column['before-runs']) return 'exact';
  return `${significant ? 'beyond' : 'within'} ${column['before-runs'] ? "the runs' spread" : 'sampling noise'}`;
}

/**
 * @param {ReportColumn} column
 * @param {(member: string) => any} read
 */
function changeCells(column, read) {
  /** @type {(value: number | null, deviation?: number | null) => HTMLElement} */
  const amount = (value, deviation) => element('td.number', {},
    element('span.figure', {}, count(value ?? NaN, column.unit)),
    column['before-runs'] && element('span.deviation', {title: 'The standard deviation between runs'},
      value && typeof deviation === 'number' ? `±${(100 * deviation / Math.abs(value)).toFixed(1)}%` : ''));
  const change = read('change');
  return [
    amount(read('before'), read('before-stddev')), amount(read('after'), read('stddev')),
    element('td.number', {}, `${change > 0 ? '+' : ''}${count(change ?? NaN, column.unit)}`),
    element('td.number', {}, relative(read('before'), read('after'))),
    element('td.label', {}, verdict(column, change, read('significant'))),
  ];
}

/**
 * A bar to the left for a fall, and to the right for a rise.
 * @param {number} share Of the largest change, with its sign.
 */
function changeBar(share) {
  return element('span.change', {}, element(share > 0 ? 'span.rise' : 'span.fall',
    {style: {left: cssPercent(0.5 + Math.min(share, 0) / 2), width: cssPercent(Math.abs(share) / 2)}}));
}

/** @param {Report} report */
function totals({table: {columns}}) {
  /** @type {(ReportColumn & ReportRow)[]} */
  const rows = Object.entries(columns).map(([name, column]) => ({column: name, ...column}));
  return element('div.card.flush', {}, element('table.report.totals', {id: 'totals'},
    element('thead', {}, element('tr', {}, element('th', {}, 'total', reportButtons('totals', () => rows)),
      ['before', 'after', 'change', ''].map((text) => element('th.number', {}, text)), element('th'), element('th'))),
    element('tbody', {}, rows.map((row) => element('tr', {}, element('td.name', {}, row.column),
      changeCells(row, (member) => row[member.endsWith('stddev') ? member : `total:${member}`]),
      element('td.label.dim', {}, row.method))))));
}

/**
 * @param {Report} report
 * @param {string} name
 */
function changes({keys, rowCount, table}, name) {
  const order = choice('order', ORDERS);
  const size = (/** @type {ReportRow} */ row) => Math.abs(row[`${name}:${order}`] ?? 0);
  const sorted = [...table.rows].sort((a, b) => size(b) - size(a))
    .filter((row) => setting('noise') !== 'hidden' || row[`${name}:significant`] !== false);
  const largest = Math.max(...sorted.map((row) => Math.abs(row[`${name}:change`] ?? 0)));
  const found = () => sorted.filter((row) =>
    keys.some((key) => `${row[key] ?? ''}`.toLowerCase().includes(setting('find').toLowerCase())));
  const [body, foot] = [element('tbody'), element('div')];
  function fill() {
    const rows = found();
    body.replaceChildren(...rows.slice(0, MOST_ROWS).map((row) =>
      element(row[`${name}:significant`] === false ? 'tr.dim' : 'tr', {},
        keys.map((key, at) => (at > 0 ? element('td.label', {}, labelText(row[key])) :
          element('td.name', {title: labelText(row[key])}, labelText(row[key])))),
        changeCells(table.columns[name], (member) => row[`${name}:${member}`]),
        element('td', {}, changeBar(row[`${name}:change`] / largest || 0)))));
    const remarks = [rows.length > MOST_ROWS && `Search or save to see the other ${grouped(rows.length - MOST_ROWS)}.`,
      rowCount > table.rows.length && `The page holds ${grouped(table.rows.length)} of ${grouped(rowCount)} rows.`];
    foot.replaceChildren(rows.length === 0 ? emptyState('No row matches.') :
      element('p.dim.remark', {}, remarks.filter(Boolean).join(' ')));
  }
  fill();
  const sortable = (/** @type {string} */ member) => element('th.number', {scope: 'col'},
    element('button.sort', {id: `order-${member}`, click: () => go({order: member})}, member,
      member === order && element('span.arrow', {}, '↓')));
  return {
    controls: [searchBox('find', 'Search rows', fill), element('span.spacer'), reportButtons('changes', found)],
    card: element('div.card.flush', {}, element('table.report', {id: 'changes'},
      element('thead', {}, element('tr', {}, keys.map((key) => element('th', {scope: 'col'}, key)),
        ['before', 'after', 'change'].map(sortable), element('th'), element('th'), element('th'))), body), foot),
  };
}

/** @param {import('../model/profile.js').Comparison} compared */
export function comparison({title, selection, sortedBy, reports}) {
  const groupings = reports.map(({keys}) => keys.join(', '));
  const by = choice('by', groupings);
  const report = reports[groupings.indexOf(by)];
  const names = Object.keys(report.table.columns);
  const name = choice('event', [sortedBy, ...names]);
  const {controls, card} = changes(report, name);
  return [
    element('div', {}, [...title, selection && `Selection:${selection}`].map((text) => text && element('p', {}, text))),
    element('div.toolbar', {}, dropdown('event', 'Compare', names.map((each) => [each]), name),
      reports.length > 1 && dropdown('by', 'by', groupings.map((each) => [each]), by),
      switcher('noise', 'Noise',
        [['shown', 'Shown', 'Every row'], ['hidden', 'Hidden', 'Leave out what is within noise']]),
      controls),
    totals({...report, table: {...report.table, columns: {[name]: report.table.columns[name]}}}),
    ...report.table.notes.map((note) => element('p.note', {}, note)),
    card,
  ];
}
