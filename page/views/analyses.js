// The verdict and the table of each analysis whose events the result holds.
import {profile} from '../model/profile.js';
import {card} from '../parts/controls.js';
import {element} from '../parts/dom.js';
import {recordingCommand} from '../parts/recording.js';
import {
  labelText, linkToRow, numberCell, numberHeading, reportButtons, reportEnding, wholeRunNote,
} from '../parts/reports.js';

/** @typedef {import('../model/profile.js').Profile['analyses'][number]} Analysis */

/** @param {import('../model/profile.js').NamedReport} analysis */
function table(analysis) {
  const {name, keys, shown, table: {columns, rows}} = analysis;
  const totals = Object.fromEntries(shown.map((column) => [column, columns[column].total]));
  /** @type {(row: import('../model/profile.js').ReportRow, key: string) => HTMLElement} */
  const labelCell = (row, key) => (key === 'function' ?
    element('td.name', {}, element('div.line', {}, linkToRow(row, row.function))) :
    element('td.label', {}, labelText(row[key])));
  return element('div.wide', {}, element('table.report', {id: `analysis-${name}`},
    element('thead', {},
      element('tr', {}, keys.map((key) => element('th', {scope: 'col'}, key)),
        shown.map((column) => numberHeading(analysis, column))),
      element('tr.total', {}, element('td', {colspan: keys.length}, 'Overall'),
        shown.map((column) => numberCell(analysis, totals, column)))),
    element('tbody', {}, rows.map((row) => element('tr.numbers', {}, keys.map((key) => labelCell(row, key)),
      shown.map((column) => numberCell(analysis, row, column)))))));
}

/** @param {Analysis} analysis */
function analysisCard(analysis) {
  const {name, argument, shown, sections, table: {columns, rows, verdict}} = analysis;
  const options = ['--analysis', argument];
  const box = card(name, wholeRunNote('report', options), verdict && element('p.verdict', {}, verdict), table(analysis),
    element('dl.remark', {}, shown.filter((column) => columns[column].description).flatMap((column) =>
      [element('dt', {}, column), element('dd', {}, columns[column].description)])),
    sections.flatMap((part) => [
      element('h3', {}, part.title, reportButtons(`analysis-${part.name}`, () => part.table.rows)),
      table(part)]),
    reportEnding(analysis, 'report', options));
  box.classList.add('analysis');
  box.firstElementChild?.append(reportButtons(`analysis-${name}`, () => rows));
  return box;
}

export function analyses() {
  if (profile.analyses.length > 0) return profile.analyses.map(analysisCard);
  return [element('div.empty', {id: 'how-to-record'}, element('p', {}, 'This result has the events of no analysis.'),
    element('p', {}, 'For waiting in MPI or OpenMP, on any machine: ', recordingCommand('record --analysis parallel')),
    element('p', {}, 'With hardware counters: ', recordingCommand('record --analysis topdown')),
    element('p', {}, element('code', {}, 'clocktick analyses'), ' lists those that this CPU has.'))];
}
