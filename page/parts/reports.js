// Shows a table that the engine worked out for the whole run.
import {MISSING, count, grouped, shellWord} from '../model/format.js';
import {profile} from '../model/profile.js';
import {functionOf, lineOfLoop} from '../model/reports.js';
import {commandLine, currentSelection} from '../model/state.js';
import {link, sourceOf} from './controls.js';
import {element} from './dom.js';
import {tableButtons} from './saving.js';

/** @typedef {import('../model/profile.js').Report} Report */
/** @typedef {import('../model/profile.js').ReportRow} ReportRow */

/**
 * The change that shows a row's code; null if the page has none.
 * @param {ReportRow} row
 */
export function sourceOfRow(row) {
  return functionOf(row) < 0 ? null : sourceOf(functionOf(row), lineOfLoop(row));
}

/**
 * @param {ReportRow} row
 * @param {string} text
 */
export function linkToRow(row, text) {
  const changes = sourceOfRow(row);
  return changes ? link(changes, text) : element('span', {}, text);
}

/**
 * @param {Report} report
 * @param {string} name
 */
export function numberHeading({table}, name) {
  const {method, unit, description, formula} = table.columns[name];
  return element('th.number', {scope: 'col', title: description ?? formula}, name,
    element('div.subtitle', {}, ['', 'ns', 'events'].includes(unit) ? method : `${method}, ${unit}`));
}

/**
 * @param {Report} report
 * @param {ReportRow} row
 * @param {string} name
 */
export function numberCell({table}, row, name) {
  const text = count(row[name] ?? NaN, table.columns[name].unit);
  if (row[`${name}:impossible`]) return element('td.number.dim', {title: 'Outside what it can be'}, `!${text}`);
  if (row[`${name}:few-samples`]) return element('td.number.dim', {title: 'Rests on too little'}, `~${text}`);
  return element(row[name] ? 'td.number' : 'td.number.dim', {}, text);
}

/** @param {ReportRow[string]} value */
export function labelText(value) {
  return value === null ? MISSING : `${value}`;
}

/**
 * Saves every member of the rows, named as in the command's CSV.
 * @param {string} name
 * @param {() => ReportRow[]} rows
 */
export function reportButtons(name, rows) {
  /** @param {ReportRow[string]} value */
  const field = (value) => (Array.isArray(value) ? value.map(({kind, text}) => `${kind}: ${text}`).join(' ') :
    typeof value === 'boolean' ? `${value}` : value ?? NaN);
  return tableButtons(name,
    () => [Object.keys(rows()[0] ?? {}), ...rows().map((row) => Object.values(row).map(field))]);
}

/**
 * Says that filters do not change a view's numbers, and which command they would change. Nothing without one.
 * @param {string} command
 * @param {string[]} options
 */
export function wholeRunNote(command, options = [], remark = '') {
  const {where, time} = currentSelection();
  return (time || where.length > 0) && element('p.note.whole-run', {}, `These numbers are the whole run's${remark}. `,
    'For the selection alone: ', element('code', {}, commandLine(command, options, profile.inputs)));
}

/**
 * What follows a report's table: its notes that Summary does not have, and its command.
 * @param {Report} report
 * @param {string} command
 * @param {string[]} options
 */
export function reportEnding({table, rowCount}, command, options = []) {
  const more = rowCount - table.rows.length;
  return [
    ...table.notes.filter((note) => !profile.notes.includes(note)).map((note) => element('p.note', {}, note)),
    element('p.terminal', {}, 'In a terminal: ',
      element('code.command', {}, ['clocktick', command, profile.inputs, ...options.map(shellWord)].join(' ')),
      more > 0 && ` (with --top 0 it has ${grouped(more)} more rows)`),
  ];
}
