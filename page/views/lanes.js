// The timeline's lanes for threads and ranks, and its bands of regions.
import {plural, rate} from '../model/format.js';
import {grouping, usefulKeys} from '../model/keys.js';
import {cached, columnNamed, profile} from '../model/profile.js';
import {go, isChosen, toggled} from '../model/state.js';
import {everything, sum, sumOverTime} from '../model/sums.js';
import {ranked} from '../model/table.js';
import {OTHER, SERIES_COLOURS, STATES, seriesColour, stateColour, tint} from '../parts/colours.js';
import {swatch} from '../parts/controls.js';
import {element} from '../parts/dom.js';
import {bands, heights, leaders, rates, stackedPlot} from '../parts/plot.js';

/** @typedef {import('../model/sums.js').Selection} Selection */
/** @typedef {import('../parts/plot.js').Axis} Axis */
/** @typedef {import('../parts/dom.js').Child} Child */

/**
 * One strip of the chart.
 * @typedef {object} Lane
 * @property {string} kind Its class, which sets its height.
 * @property {Child[]} label
 * @property {Child[]} content
 * @property {(bucket: number) => Child[]} [describe] Rows for the tooltip.
 */

/** @typedef {{name: string, colour: string, value?: string, slices: Float64Array[]}} Part Its slices are by lane. */

export const MOST_LANES = 16;
const MOST_REGIONS = 64;
const DEEPEST_REGION = 3;

/**
 * @param {Child} name
 * @param {string[]} figures
 */
export function tooltipRow(name, figures, colour = '') {
  return element('tr', {}, element('td', {}, colour && swatch(colour), name),
    figures.map((figure) => element('td.number', {}, figure)));
}

/**
 * @param {string} title
 * @returns {Lane}
 */
export function headingLane(title) {
  return {kind: 'heading', label: [title], content: []};
}

/**
 * Numbers a key's largest rows from 0, and gives all the rest the next number.
 * @param {string} key
 * @param {number} column
 * @param {Selection} selection
 * @param {number} limit
 */
export function numberLargest(key, column, selection, limit) {
  const {of, labels, rowOf} = grouping(key);
  const all = ranked(sum(column, {...selection, time: null}, {[of]: rowOf, count: labels.length}).values);
  const kept = all.slice(0, limit);
  const numbers = labels.map((_, row) => (kept.includes(row) ? kept.indexOf(row) : kept.length));
  return {labels: kept.map((row) => labels[row]), others: all.length - kept.length,
    series: {of, rowOf: rowOf.map((row) => numbers[row]), count: kept.length + 1}};
}

/**
 * What a lane can be divided by, each with its name and its meaning. The first suits the column best.
 * @param {number} column
 */
export function laneDivisions(column) {
  const {name} = profile.columns[column];
  return [
    ...(columnNamed('wait') && columnNamed('useful') ?
      [['waiting', 'Waiting', 'Work, and waiting in MPI or OpenMP']] : []),
    ...(columnNamed('wall-clock') ? [['state', 'State', 'Whether each thread ran, and if not, why']] : []),
    ['plain', name, `${name} alone`],
    ...(hasRegions() ? [['region', 'Region', `${name} by marked region`]] : []),
  ];
}

/**
 * @param {string} key Of contexts, as the lanes' is.
 * @param {number} column
 * @param {Selection} selection
 * @param {ReturnType<typeof numberLargest>['series']} lanes
 * @returns {Part[]}
 */
function partsBy(key, column, selection, lanes) {
  const {labels, others, series} = numberLargest(key, column, selection, SERIES_COLOURS);
  const slices = sumOverTime(column, selection, {of: 'context', count: series.count * lanes.count,
    rowOf: series.rowOf.map((part, context) => part * lanes.count + lanes.rowOf[context])});
  const slicesOf = (/** @type {number} */ part) => slices.slice(part * lanes.count, (part + 1) * lanes.count);
  const parts = labels.map(({text, value}, part) => ({name: text, value, slices: slicesOf(part),
    colour: key === 'state' ? stateColour(value) : value ? seriesColour(part) : 'var(--ghost)'}));
  if (key === 'state') parts.sort((a, b) => STATES.indexOf(a.value) - STATES.indexOf(b.value));
  return others > 0 ? [...parts, {name: `${others} more`, colour: OTHER, slices: slicesOf(labels.length)}] : parts;
}

/** Dragging a range does not change the answer, so it is kept. */
const dividedLanes = cached((/** @type {string} */ question) => {
  const [key, division, column, selection] = JSON.parse(question);
  const {labels, others, series} = numberLargest(key, column, selection, MOST_LANES);
  /** @type {(index: number, colour: string) => Part} */
  const whole = (index, colour) =>
    ({name: profile.columns[index].name, colour, slices: sumOverTime(index, selection, series)});
  const indexOf = (/** @type {string} */ name) => profile.columns.findIndex((each) => each.name === name);
  const parts = division === 'plain' ? [whole(column, 'var(--accent-soft)')] :
    division === 'waiting' ?
      [whole(indexOf('useful'), stateColour('running')), whole(indexOf('wait'), stateColour('lock'))] :
      partsBy(division, column, selection, series);
  return {labels, others, parts};
});

/**
 * A lane for each rank or, where there is only one, for each thread. All have the same scale.
 * @param {number} event
 * @param {string} division
 * @param {Selection} selection
 * @param {Axis} axis
 * @returns {{lanes: Lane[], parts: Part[]}}
 */
export function workerLanes(event, division, selection, axis) {
  const key = usefulKeys().includes('rank') && !selection.where.some(([name]) => name === 'rank') ? 'rank' : 'thread';
  const where = selection.where.filter(([name]) => name !== key);
  const column = ['state', 'waiting'].includes(division) && columnNamed('wall-clock') || profile.columns[event];
  const {labels, others, parts} =
    dividedLanes(JSON.stringify([key, division, profile.columns.indexOf(column), {...selection, where, time: null}]));
  const named = labels
    .map((label, lane) => ({label, layers: parts.map((part) => ({...part, values: rates(part.slices[lane], axis)}))}))
    .filter(({label}) => label.value).sort((a, b) => a.label.text.localeCompare(b.label.text, 'en', {numeric: true}));
  if (named.length === 0) return {lanes: [], parts: []};
  const top = Math.max(...named.flatMap(({layers}) => heights(layers)));
  const anyChosen = where.length < selection.where.length;
  const title = others > 0 ? `Busiest ${named.length} of ${plural(named.length + others, key)}` :
    key === 'rank' ? 'Ranks' : 'Threads';
  return {parts, lanes: [headingLane(title), ...named.map(({label, layers}) => {
    const name = key === 'rank' ? `rank ${label.text}` : label.text;
    const chosen = isChosen(key, label.value);
    return {
      kind: anyChosen && !chosen ? 'worker.faded' : 'worker',
      label: [element('button', {
        id: `lane-${label.value}`, title: `Only ${name}`, 'aria-pressed': String(chosen),
        click: () => go(toggled(key, label.value)),
      }, name)],
      content: [stackedPlot(layers, axis, top)],
      describe: (/** @type {number} */ bucket) => (division === 'plain' ?
        [tooltipRow(name, [rate(layers[0].values[bucket], column)])] :
        layers.filter(({values}) => values[bucket] > 0).reverse().map((layer) =>
          tooltipRow(`${name}: ${layer.name}`, [rate(layer.values[bucket], column)], layer.colour))),
    };
  })]};
}

function hasRegions() {
  return grouping('region').labels.some(({value}) => value);
}

/** For each depth, what each region of that depth did in each slice, with those inside it. '' is outside any. */
const regionWork = cached((/** @type {number} */ column) => {
  const {labels, series} = numberLargest('region', column, everything, MOST_REGIONS);
  const slices = sumOverTime(column, everything, series);
  const paths = [...labels.map(({value}) => (value ? value.split('/') : [])), []];
  return Array.from({length: Math.min(Math.max(...paths.map(({length}) => length)), DEEPEST_REGION)}, (_, depth) => {
    /** @type {Map<string, Float64Array>} */
    const work = new Map();
    paths.forEach((path, at) => {
      const name = path.length > depth ? path.slice(0, depth + 1).join('/') : '';
      work.set(name, slices[at].map((value, slice) => value + (work.get(name)?.[slice] ?? 0)));
    });
    return work;
  });
});

/**
 * A lane for each depth of nesting, with the region that did the most at each moment. A band filters by its region and
 * those inside it.
 * @param {number} column
 * @param {number[]} span
 * @returns {Lane[]}
 */
export function regionLanes(column, span) {
  const all = grouping('region').labels.map(({value}) => value);
  return (hasRegions() ? regionWork(column) : []).map((work, depth) => {
    const names = [...work.keys()];
    const kinds = names.map((name, at) => name && {
      key: 'region', values: all.filter((each) => each === name || each.startsWith(`${name}/`)),
      mark: '', label: name.slice(name.lastIndexOf('/') + 1), title: `Region ${name}`, colour: tint(at + 3 * depth),
    });
    return {kind: 'phases', label: [depth === 0 && 'Regions'],
      content: [bands(span, leaders([...work.values()], span), kinds)]};
  });
}
