// Everything that has a time, on one axis: phases, events, threads and counters.
import {count, percent, quantity, rate, seconds} from '../model/format.js';
import {grouping, phaseName, usefulKeys} from '../model/keys.js';
import {cached, isCountedRun, profile} from '../model/profile.js';
import {
  choice, currentEvent, currentSelection, describeFilters, events, go, isChosen, offeredEvents, rangeSetting,
  rangeText, setting, toggled,
} from '../model/state.js';
import {isEstimatedOverTime, sumOverTime} from '../model/sums.js';
import {
  CLASSES, OTHER, SERIES_COLOURS, STATES, classColour, seriesColour, stateColour, tint,
} from '../parts/colours.js';
import {dropdown, emptyState, methodTag, swatch, switcher} from '../parts/controls.js';
import {cssPercent, element} from '../parts/dom.js';
import {
  axisFor, heights, leadingPhases, makeSelectable, phaseBands, rates, roundUp, sliceAt, stackedPlot, timeTicks,
} from '../parts/plot.js';
import {hideTooltip, showTooltip} from '../parts/popups.js';
import {chartButtons} from '../parts/saving.js';
import {unsplit, wholeRun} from '../parts/selection.js';
import {
  MOST_LANES, headingLane, laneDivisions, numberLargest, regionLanes, tooltipRow, workerLanes,
} from './lanes.js';
import {mixFigure, phaseCounters, phaseTable} from './phases.js';

/** @typedef {import('../model/sums.js').Selection} Selection */
/** @typedef {import('../parts/plot.js').Axis} Axis */
/** @typedef {import('./lanes.js').Lane} Lane */
/** @typedef {import('../parts/plot.js').Layer & {name: string, value?: string}} Layer `value` filters by it. */

const RATE = ['rate', 'Rate', 'The amount a second'];
const SHARE = ['share', 'Share', 'Each moment scaled to 100%'];
const EVENTS = 'events';
const ROUND_TOPS = [1, 1.2, 1.6, 2, 2.4, 3.2, 4, 6, 8, 10];

/**
 * A series for each of a key's largest rows, and one more for the rest.
 * @param {string} key
 * @param {number} column
 * @param {Selection} selection
 * @param {number} limit
 */
function findLargest(key, column, selection, limit) {
  const {labels, others, series} = numberLargest(key, column, selection, limit);
  const slices = sumOverTime(column, selection, series);
  return {
    series: labels.map((label, at) => ({label, slices: slices[at]})),
    rest: {count: others, slices: slices[labels.length]},
  };
}

const largestByQuestion = cached((/** @type {string} */ question) =>
  findLargest(.../** @type {Parameters<typeof findLargest>} */ (JSON.parse(question))));

/** @type {typeof findLargest} Dragging a range does not change the answer, so it is kept. */
const largest = (key, column, selection, limit) =>
  largestByQuestion(JSON.stringify([key, column, {...selection, time: null}, limit]));

/**
 * @param {string} key
 * @param {number} column
 * @param {Selection} selection
 * @param {Axis} axis
 * @returns {Layer[]}
 */
function layersBy(key, column, selection, axis) {
  if (key === EVENTS) {
    return offeredEvents().filter((each) => each.unit === profile.columns[column].unit).map((each, at) => ({
      name: each.name, colour: seriesColour(at),
      values: rates(sumOverTime(profile.columns.indexOf(each), selection, unsplit)[0], axis),
    }));
  }
  const {series, rest} =
    largest(key, column, selection, key === 'class' || key === 'phase' ? MOST_LANES : SERIES_COLOURS);
  const order = {class: CLASSES, state: STATES}[key];
  if (order) series.sort((a, b) => order.indexOf(a.label.value) - order.indexOf(b.label.value));
  const colourOf = {class: classColour, state: stateColour}[key];
  const layers = series.map(({label, slices}, at) => ({
    name: label.text, value: label.value, values: rates(slices, axis),
    colour: colourOf?.(label.value) ?? (key === 'phase' ? tint(label.phase ?? -1) : seriesColour(at)),
  }));
  return rest.count > 0 ? [...layers, {name: `${rest.count} more`, colour: OTHER, values: rates(rest.slices, axis)}] :
    layers;
}

/**
 * @param {Layer[]} layers
 * @param {number} column
 * @param {Axis} axis
 * @param {boolean} asShares
 * @returns {Lane}
 */
function mainLane(layers, column, axis, asShares) {
  const measure = profile.columns[column];
  const totals = heights(layers);
  const drawn = !asShares ? layers :
    layers.map((layer) => ({...layer, values: layer.values.map((value, bucket) => value / totals[bucket])}));
  const top = asShares ? 1 : roundUp(Math.max(...totals) || 1, ROUND_TOPS);
  const levels = [0, 0.25, 0.5, 0.75, 1];
  return {
    kind: 'main',
    label: levels.map((level) => element('span.level', {style: {bottom: cssPercent(level)}},
      asShares ? `${100 * level}%` : level ? rate(level * top, measure) : '0')),
    content: [...levels.map((level) => element('div.gridline', {style: {bottom: cssPercent(level)}})),
      stackedPlot(drawn, axis, top)],
    describe: (bucket) => layers.filter(({values}) => values[bucket] > 0).reverse().map(({name, values, colour}) =>
      tooltipRow(name, [rate(values[bucket], measure), percent(values[bucket] / totals[bucket])], colour)),
  };
}

/**
 * @param {import('../model/profile.js').Track} track
 * @param {Axis} axis
 * @returns {Lane}
 */
function counterLane({name, unit, method, isLevel, values: slices}, axis) {
  const values = rates(slices, axis, isLevel);
  const peak = Math.max(0, ...values.filter(Number.isFinite));
  const show = (/** @type {number} */ value) => (isLevel ? quantity(value, unit) : rate(value, {name, unit}));
  const extent = peak > 0 ? `peak ${show(peak)}` : values.some(Number.isFinite) ? 'none' : 'not measured';
  return {
    kind: peak > 0 ? 'counter' : 'counter.idle',
    label: [element('span', {title: `${name}, ${method}`}, name), element('span.dim', {}, extent)],
    content: [stackedPlot([{values, colour: 'var(--counter)'}], axis, peak)],
    describe: (bucket) => [tooltipRow(name, [show(values[bucket]), method])],
  };
}

/**
 * @param {string} id
 * @param {Lane[]} lanes
 * @param {Axis} axis
 * @param {number[] | null} time
 */
function chart(id, lanes, {span, width}, time) {
  const cursor = element('div.cursor', {hidden: true});
  const leaders = leadingPhases(span);
  const strips = lanes.map(({kind, content}) => element(`div.lane.${kind}`, {}, content));
  const surface = element('div.surface', {
    id,
    pointermove: (event) => {
      const slice = sliceAt(surface, span, event);
      const bucket = Math.floor((slice - span[0]) / width);
      const [from, to] = [bucket, bucket + 1].map((edge) => Math.min(span[0] + edge * width, span[1]));
      const lane = lanes[strips.findIndex((strip) => strip.getBoundingClientRect().bottom > event.clientY)];
      const phase = leaders[slice - span[0]] ?? -1;
      cursor.hidden = false;
      cursor.style.left = cssPercent((slice + 0.5 - span[0]) / (span[1] - span[0]));
      showTooltip(event, element('h4', {}, `${seconds(from * profile.slice)} to ${seconds(to * profile.slice)} s`),
        phase >= 0 && element('p', {}, swatch(tint(phase)), `Phase ${phaseName(phase)}`),
        element('table', {}, lane?.describe?.(bucket)));
    },
    pointerleave: () => {
      cursor.hidden = true;
      hideTooltip();
    },
  }, strips, cursor);
  return element('div.chart', {},
    element('div.labels', {}, lanes.map(({kind, label}) => element(`div.lane.${kind}`, {}, label))),
    makeSelectable(surface, span, time));
}

/**
 * @param {string} key
 * @param {Omit<Layer, 'values'>[]} layers
 */
function legend(key, layers, id = key) {
  return element('div.legend', {}, element('b', {}, key), layers.map(({name, value, colour}, at) => (value ?
    element('button', {id: `legend-${id}-${at}`, title: `Only ${name}`, 'aria-pressed': String(isChosen(key, value)),
      click: () => go(toggled(key, value))}, swatch(colour), element('span', {}, name)) :
    element('span', {}, swatch(colour), name))));
}

/** Names the bands that are too narrow to name themselves. */
function phaseLegend() {
  return legend('phase', profile.phases.map(({number}, phase) =>
    ({name: phaseName(phase), value: `${number}`, colour: tint(phase)})));
}

/** @param {number} column */
function stackingKeys(column) {
  const {name, unit, hasCode, method} = profile.columns[column];
  const names = usefulKeys().filter((key) => !['line', 'address'].includes(key) &&
    (hasCode || grouping(key).of !== 'position') && (key !== 'data' || method === 'simulated'));
  const first = name.startsWith('instructions') && hasCode ? ['class'] :
    name === 'wall-clock' && names.includes('state') ? ['state'] : [];
  const comparable = events().filter((each) => each.unit === unit).length > 1;
  return [...new Set([...first, ...(comparable && !hasCode ? [EVENTS] : []), ...names,
    ...(comparable ? [EVENTS] : [])])];
}

export function timeline() {
  const column = currentEvent();
  if (column < 0) return [emptyState('Nothing was measured, so there is nothing to draw.')];
  const selection = currentSelection();
  const zoom = rangeSetting('window');
  const axis = axisFor(zoom ?? [0, profile.sliceCount], wholeRun(column).samples);
  const key = choice('stack', stackingKeys(column));
  const layers = layersBy(key, column, selection, axis);
  const {name, method} = profile.columns[column];
  const {time} = selection;
  const scales = key === 'class' ? [SHARE, RATE] : [RATE, SHARE];
  const ruler = () => [
    {kind: 'axis', label: [], content: [timeTicks(axis.span)]},
    ...(profile.phases.length > 0 ? [{kind: 'phases', label: ['Phases'], content: [phaseBands(axis.span)]}] : []),
    ...regionLanes(column, axis.span),
  ];
  const main = mainLane(layers, column, axis, choice('scale', scales.map(([scale]) => scale)) === 'share');
  const divisions = laneDivisions(column);
  const division = choice('lanes', divisions.map(([each]) => each));
  const workers = workerLanes(column, division, selection, axis);
  const lanes = [
    ...workers.lanes,
    ...(profile.tracks.length > 0 ? [headingLane('Counters, unfiltered')] : []),
    ...profile.tracks.map((track) => counterLane(track, axis)),
  ];
  const estimated = isEstimatedOverTime(column);
  return [
    element('div.toolbar', {},
      dropdown('event', 'Show', offeredEvents().map((each) => [each.name]), name),
      dropdown('stack', 'stacked by', stackingKeys(column).map((each) => [each]), key),
      switcher('scale', '', scales),
      element('span.spacer'),
      time && rangeText(time) !== setting('window') &&
        element('button', {id: 'zoom', click: () => go({window: rangeText(time)})}, 'Zoom to selection'),
      zoom && element('button', {id: 'zoom-out', click: () => go({window: null})}, 'Show the whole run'),
      !time && element('span.dim', {}, 'Drag a range or click a phase to filter every view')),
    element('div.card', {}, chartButtons('timeline', `${name} over time${describeFilters()}`),
      profile.phases.length > 0 && key !== 'phase' && phaseLegend(), legend(key, layers),
      chart('timeline', [...ruler(), main], axis, time),
      element('p.dim.remark', {}, methodTag(estimated ? 'estimated' : method),
        `Each step is ${count(axis.width * profile.slice, 'ns')}${isCountedRun() ? ' of the counted run' : ''}.`,
        name === 'wall-clock' && ' Idle threads count too, such as those with which a library polls.',
        estimated && ' The totals of the run and of each phase are exact; their split over time is estimated.')),
    profile.phases.length > 0 && phaseTable(selection),
    divisions.length > 1 && element('div.toolbar', {}, switcher('lanes', 'Lanes', divisions)),
    lanes.length > 0 && element('div.card', {},
      chartButtons('lanes', `${division === 'plain' ? name : division} and counters over time${describeFilters()}`),
      division !== 'plain' && legend(division, workers.parts, 'lanes'),
      chart('lanes', [...ruler(), ...lanes], axis, time)),
    profile.phases.length > 0 && mixFigure(selection),
    phaseCounters(),
  ];
}
