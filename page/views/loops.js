// The table of `clocktick loops`, with each loop's findings under it.
import {count} from '../model/format.js';
import {profile} from '../model/profile.js';
import {loopName, loopsInSelection} from '../model/reports.js';
import {currentEvent, currentSelection} from '../model/state.js';
import {emptyState} from '../parts/controls.js';
import {element} from '../parts/dom.js';
import {noCode, notRecorded, recordingCommand} from '../parts/recording.js';
import {
  labelText, linkToRow, numberCell, numberHeading, reportButtons, reportEnding, wholeRunNote,
} from '../parts/reports.js';

/** @param {import('../model/profile.js').ReportRow} row */
function details({nest, source, parts, findings}) {
  return [
    element('p.dim', {}, source && element('code', {}, source),
      [nest && ` within ${nest}`, parts && ` (${parts})`].filter(Boolean).join('')),
    findings.map((/** @type {{kind: string, text: string}} */ {kind, text}) =>
      element('p.finding', {}, element('span.tag', {}, kind), text)),
  ];
}

export function loops() {
  const report = profile.loops;
  if (currentEvent(true) < 0) return [noCode()];
  if (!report?.table.rows.length) return [notRecorded('No loop of this result is hot.', 'record --exact')];
  const selected = loopsInSelection(currentSelection());
  const rows = report.table.rows.filter((row) => selected?.amountOf(row) !== 0);
  const head = element('thead', {}, element('tr', {},
    element('th', {scope: 'col'}, 'loop', reportButtons('loops', () => rows)),
    selected && element('th.number.selected', {scope: 'col'}, selected.column.name,
      element('div.subtitle', {}, 'in the selection')),
    report.shown.map((name) => numberHeading(report, name)), element('th.number', {scope: 'col'}, 'vector-bits')));
  const bodies = rows.map((row) => element('tbody', {},
    element('tr.numbers', {}, element('td.name', {}, element('div.line', {}, linkToRow(row, loopName(row)))),
      selected && element('td.number.selected', {}, count(selected.amountOf(row), selected.column.unit)),
      report.shown.map((name) => numberCell(report, row, name)),
      element('td.number', {}, labelText(row['vector-bits']))),
    element('tr.details', {}, element('td', {colspan: head.querySelectorAll('th').length}, ...details(row)))));
  const isExact = profile.columns.some(({method}) => method === 'exact');
  return [
    wholeRunNote('loops', [], ', for the loops that ran in the selection'),
    element('div.card.flush', {}, element('table.report', {id: 'loops'}, head, bodies),
      rows.length === 0 && emptyState('No hot loop ran in this selection.'),
      element('p.dim.remark', {}, `A loop's ${report.shown[0]} leaves out inner loops and calls. at-stake estimates ` +
        'the percentage of the whole that its findings concern. Scalar code has 0 vector-bits.')),
    !isExact && element('p.note', {}, 'Trip counts and the costs of calls need exact counts: ',
      recordingCommand('record --exact --multi-run')),
    ...reportEnding(report, 'loops'),
  ];
}
