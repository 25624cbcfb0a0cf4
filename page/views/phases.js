// The table of phases under the timeline.
import {count, grouped, percent, quantity} from '../model/format.js';
import {grouping} from '../model/keys.js';
import {isCountedRun, profile} from '../model/profile.js';
import {currentEvent, describeFilters, go, isChosen, toggled} from '../model/state.js';
import {sum, total} from '../model/sums.js';
import {tableBy} from '../model/table.js';
import {cell} from '../parts/cells.js';
import {MIX, classColour, tint} from '../parts/colours.js';
import {swatch} from '../parts/controls.js';
import {cssPercent, element} from '../parts/dom.js';
import {chartButtons, tableButtons} from '../parts/saving.js';

/** @typedef {import('../model/sums.js').Selection} Selection */

/**
 * A bar for each phase, divided by kind of instruction.
 * @param {Selection} selection
 */
export function mixFigure(selection) {
  const column = currentEvent(true);
  if (column < 0) return null;
  const [phases, classes] = [grouping('phase'), grouping('mix')];
  const width = classes.labels.length;
  const {values} = sum(column, selection,
    {stretch: phases.rowOf.map((row) => row * width), position: classes.rowOf, count: phases.labels.length * width});
  const rows = phases.labels.map((label, row) => ({label, mix: values.subarray(row * width, (row + 1) * width)}))
    .filter(({mix}) => total(mix) > 0).sort((a, b) => Number(a.label.value) - Number(b.label.value));
  const order = [...classes.labels.keys()].filter((at) => rows.some(({mix}) => mix[at] > 0))
    .sort((a, b) => MIX.indexOf(classes.labels[a].value) - MIX.indexOf(classes.labels[b].value));
  /** @param {Float64Array} mix */
  const bar = (mix) => element('span.mix', {}, order.filter((at) => mix[at] > 0).map((at) => {
    const {text, value} = classes.labels[at];
    const share = mix[at] / total(mix);
    return element('span', {title: `${text}: ${percent(share)}`,
      style: {width: cssPercent(share), background: classColour(value)}});
  }));
  const {name} = profile.columns[column];
  return rows.length > 0 && element('div.card', {id: 'mix'},
    chartButtons('mix', `${name} by phase and kind of instruction${describeFilters()}`),
    element('div.legend', {}, element('b', {}, `${name} by kind`), order.map((at) =>
      element('span', {}, swatch(classColour(classes.labels[at].value)), classes.labels[at].text))),
    element('div.mixes', {},
      rows.flatMap(({label, mix}) => [element('span', {title: label.text}, label.text), bar(mix)]),
      element('span'), element('div.lane.axis.ticks', {}, [0, 20, 40, 60, 80].map((share) =>
        element('span', {style: {left: `${share}%`}}, `${share}%`)))),
    !name.startsWith('instructions') &&
      element('p.dim.remark', {}, 'A share of the event, not a mix: slow instructions weigh more than their number.'));
}

/** @typedef {import('../model/table.js').Series} Series */

/**
 * gflops per second of each row's phase, so that the columns divide, and not per second of CPU time.
 * @param {Series} gflops
 * @param {Series} flops
 * @param {import('../model/keys.js').Label[]} labels
 * @returns {Series}
 */
function perPhaseSecond(gflops, flops, labels) {
  const values = flops.values.map((value, row) =>
    value / (profile.phases[labels[row].phase ?? -1]?.seconds || NaN) / 1e9);
  return {...gflops, values, isShaky: () => false};
}

export function phaseCounters() {
  const phases = profile.phases.filter(({counters}) => counters.some(({value}) => value !== null));
  const saving = tableButtons('phase-counters', () => [['phase', ...phases[0].counters.map(({name}) => name)],
    ...phases.map(({number, label, counters}) => [`${number} ${label}`, ...counters.map(({value}) => value ?? NaN)])]);
  return phases.length > 0 && element('div.card.flush', {}, element('table.phases', {id: 'phase-counters'},
    element('thead', {}, element('tr', {}, element('th', {}, 'OS by phase, whole run, estimated', saving),
      phases[0].counters.map(({name}) => element('th.number', {}, name.replace(/^os\./, ''))))),
    element('tbody', {}, phases.map(({number, label, counters}) => element('tr', {},
      element('td.name', {}, element('div.line', {}, swatch(tint(number - 1)), `${number} ${label}`)),
      counters.map(({value, unit}) => element('td.number', {}, quantity(value ?? NaN, unit))))))));
}

/** Says why the phases' times are not the run's. */
function timeRemark() {
  const all = profile.phases.reduce((time, {seconds}) => time + (seconds ?? 0) * 1e9, 0);
  const overlap = all > 1.005 * profile.duration && ' Threads and ranks can be in different phases at once, so the ' +
    `times add up to ${count(all, 'ns')} in a run of ${count(profile.duration, 'ns')}.`;
  return element('p.dim.remark', {id: 'phase-times'},
    "A phase's time is that in which any thread was in it, without long sleeps.",
    isCountedRun() && " It is the program's own, so it leaves out what counting added to the time axis.", overlap);
}

/** @param {Selection} selection */
export function phaseTable(selection) {
  const allPhases = {...selection, where: selection.where.filter(([key]) => key !== 'phase')};
  const {labels, seriesOf} = tableBy(allPhases, 'phase');
  const wholeRun = selection.time || allPhases.where.length > 0 ? ', whole run' : '';
  const flops = profile.columns.find(({name}) => name === 'flops');
  const shown = profile.columns.filter((column) => !column.minor).map(seriesOf).flatMap((series) => {
    if (!flops || series.column.name !== 'gflops') return series;
    /* The page knows a phase's seconds only for the whole run. */
    return selection.time ? [] : perPhaseSecond(series, seriesOf(flops), labels);
  });
  const rows = profile.phases.flatMap(({number, occurrences, seconds}, phase) => {
    const row = labels.findIndex((label) => label.phase === phase);
    const chosen = isChosen('phase', `${number}`);
    return row < 0 ? [] : element(chosen ? 'tr.chosen' : 'tr', {},
      element('td.name', {}, element('div.line', {}, swatch(tint(phase)), element('button.link', {
        id: `phase-${number}`, 'aria-pressed': String(chosen), click: () => go(toggled('phase', `${number}`)),
      }, labels[row].text))),
      element('td.number', {}, grouped(occurrences ?? NaN)),
      element('td.number', {}, count((seconds ?? NaN) * 1e9, 'ns')),
      shown.map((series) => cell(series, row, 'count')));
  });
  const saving = tableButtons('phases', () => [
    ['phase', `occurrences${wholeRun}`, `seconds${wholeRun}`, ...shown.map(({column}) => column.name)],
    ...profile.phases.flatMap(({occurrences, seconds}, phase) => {
      const row = labels.findIndex((label) => label.phase === phase);
      return row < 0 ? [] :
        [[labels[row].text, occurrences ?? NaN, seconds ?? NaN, ...shown.map(({values}) => values[row])]];
    }),
  ]);
  const headings = [`occurrences${wholeRun}`, `time${wholeRun}`, ...shown.map(({column}) => column.name)];
  return element('div.card.flush', {}, element('table.phases', {id: 'phases'},
    element('thead', {},
      element('tr', {}, element('th', {}, 'phase', saving),
        headings.map((text) => element('th.number', {}, text)))),
    element('tbody', {}, rows)), timeRemark());
}
