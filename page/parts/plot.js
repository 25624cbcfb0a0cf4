// Draws values over time. A plot is stretched to its box, so it needs no redrawing when the window changes.
import {seconds} from '../model/format.js';
import {grouping, phaseName} from '../model/keys.js';
import {cached, profile} from '../model/profile.js';
import {currentSelection, events, go, rangeText, toggled} from '../model/state.js';
import {everything, sumOverTime, total} from '../model/sums.js';
import {tint} from './colours.js';
import {cssPercent, drawing, element} from './dom.js';

/** @typedef {{values: number[], colour: string}} Layer A value for each bucket; NaN where it is missing. */
/** @typedef {{span: number[], width: number}} Axis The slices shown, and how many make a bucket. */

const MOST_BUCKETS = 400;
const FEWEST_BUCKETS = 30;
const SAMPLES_PER_BUCKET = 16;
const MOST_BANDS = 400;
/** The shares of the axis from which a band has room for its number, and for its name. */
const NUMBERED_BAND = 0.012;
const NAMED_BAND = 0.045;
const TICKS = 10;
/** A press that moves fewer pixels is a click. */
const SHORTEST_DRAG = 4;

/** @param {number} value Gives the least of 1, 2 and 5 times a power of ten that is no smaller. */
export function roundUp(value, steps = [1, 2, 5, 10]) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * (steps.find((step) => step * power >= value) ?? 10);
}

/**
 * Buckets that hold enough samples not to be noise.
 * @param {number[]} span
 * @param {number} samples Of the whole run; 0 if nothing drawn is sampled.
 * @returns {Axis}
 */
export function axisFor(span, samples) {
  const slices = span[1] - span[0];
  const supported = samples > 0 ? samples * slices / profile.sliceCount / SAMPLES_PER_BUCKET : MOST_BUCKETS;
  return {span, width: Math.ceil(slices / Math.min(Math.max(supported, FEWEST_BUCKETS), MOST_BUCKETS))};
}

/**
 * Each bucket's amount a second or, for a level, its mean.
 * @param {ArrayLike<number | null>} slices
 * @param {Axis} axis
 */
export function rates(slices, {span, width}, isLevel = false) {
  const buckets = [];
  for (let start = span[0]; start < span[1]; start += width) {
    let amount = 0;
    let extent = 0;
    for (let slice = start; slice < Math.min(start + width, span[1]); slice++) {
      const value = slices[slice];
      if (value === null) continue;
      amount += value;
      /* The run may end early in its last slice, which must not look like a spike. */
      const length = Math.max(profile.slice / 2, Math.min(profile.slice, profile.duration - slice * profile.slice));
      extent += isLevel ? 1 : length / 1e9;
    }
    buckets.push(amount / extent);
  }
  return buckets;
}

/** @param {Layer[]} layers */
export function heights(layers) {
  return (layers[0]?.values ?? []).map((_, bucket) =>
    layers.reduce((all, layer) => all + (layer.values[bucket] || 0), 0));
}

/**
 * Stacks the layers, the first at the bottom.
 * @param {Layer[]} layers
 * @param {Axis} axis
 * @param {number} top The value at the top of the box.
 */
export function stackedPlot(layers, {span, width}, top) {
  const paths = layers.map(({colour}, index) => {
    const steps = heights(layers.slice(0, index + 1))
      .map((value) => `V${(1 - (value / top || 0)).toFixed(4)}h${width}`).join('');
    return drawing('path', {d: `M0 1${steps}V1z`, style: {fill: colour}});
  });
  return drawing('svg', {viewBox: `0 0 ${span[1] - span[0]} 1`, preserveAspectRatio: 'none', 'aria-hidden': 'true'},
    paths.reverse());
}

/**
 * @param {number[]} range
 * @param {number[]} span
 */
function across([from, to], [start, end]) {
  const [left, right] = [from, to].map((slice) => Math.min(Math.max((slice - start) / (end - start), 0), 1));
  return {left: cssPercent(left), width: cssPercent(right - left)};
}

/** @param {number[]} span */
export function timeTicks([start, end]) {
  const [from, to] = [start * profile.slice, end * profile.slice];
  const step = roundUp((to - from) / TICKS);
  const ticks = [];
  for (let time = Math.ceil(from / step) * step; time < to - step / 3; time += step) {
    ticks.push(element('span', {style: {left: cssPercent((time - from) / (to - from))}}, `${seconds(time)} s`));
  }
  return element('div.ticks', {}, ticks);
}

/** What each phase did in each slice. Spin-waiting runs beside the others, and has no band. */
const phaseWork = cached(() => {
  const {labels, rowOf} = grouping('phase');
  const column = profile.columns.indexOf(events().find((each) => each.hasCode) ?? events()[0]);
  return sumOverTime(column, everything, {of: 'stretch', rowOf, count: labels.length})
    .map((slices, row) => ({phase: labels[row].phase ?? -1, slices}))
    .filter(({phase}) => phase >= 0 && profile.phases[phase].occurrences !== null);
});

/**
 * For each slice of the span, the series that did the most around it, or -1. One lasts until another does something.
 * @param {Float64Array[]} series
 * @param {number[]} span
 */
export function leaders(series, [start, end]) {
  const step = Math.ceil((end - start) / MOST_BANDS);
  const leading = new Int32Array(end - start).fill(-1);
  for (let from = start; from < end; from += step) {
    const work = series.map((slices) => total(slices.subarray(from, from + step)));
    const most = Math.max(...work);
    if (most > 0) leading.fill(work.indexOf(most), from - start);
  }
  return leading;
}

/** @param {number[]} span */
export function leadingPhases(span) {
  return leaders(phaseWork(null).map(({slices}) => slices), span).map((at) => phaseWork(null)[at]?.phase ?? -1);
}

/**
 * What a band stands for. Clicking it keeps only these values of the key. A band too narrow for `label` has `mark`.
 * @typedef {{key: string, values: string[], mark: string, label: string, title: string, colour: string}} BandKind
 */

/** @type {WeakMap<Element, BandKind>} */
const kindOfBand = new WeakMap();

/**
 * A labelled band for each run of slices with one leader.
 * @param {number[]} span
 * @param {Int32Array} leading For each slice, an index into `kinds`.
 * @param {(BandKind | '')[]} kinds
 */
export function bands(span, leading, kinds) {
  const {where} = currentSelection();
  const faded = kinds.map((kind) => kind && where.some(([key]) => key === kind.key) &&
    !where.some(([key, value]) => key === kind.key && kind.values.includes(value)));
  const boxes = [];
  for (let start = span[0], end = start; start < span[1]; start = end) {
    const leader = leading[start - span[0]];
    while (end < span[1] && leading[end - span[0]] === leader) end++;
    const kind = kinds[leader];
    if (!kind) continue;
    const share = (end - start) / (span[1] - span[0]);
    const box = element(faded[leader] ? 'div.band.faded' : 'div.band', {
      [`data-${kind.key}`]: kind.mark || kind.label, title: kind.title,
      style: {...across([start, end], span), background: kind.colour},
    }, share >= NUMBERED_BAND && element('b', {}, kind.mark), share >= NAMED_BAND && element('span', {}, kind.label));
    kindOfBand.set(box, kind);
    boxes.push(box);
  }
  return element('div.bands', {}, boxes);
}

/** @param {number[]} span */
export function phaseBands(span) {
  return bands(span, leadingPhases(span), profile.phases.map(({number, label}, phase) => ({
    key: 'phase', values: [`${number}`], mark: `${number}`, label, title: `Phase ${phaseName(phase)}`,
    colour: tint(phase),
  })));
}

/**
 * Covers plots with a surface on which dragging selects a time range, and clicking a band selects its phase or region.
 * @param {HTMLElement} surface
 * @param {number[]} span
 * @param {number[] | null} time The range that is selected now.
 */
export function makeSelectable(surface, span, time) {
  const shades = [element('div.shade.before'), element('div.shade.after')];
  /** @param {number[] | null} range */
  const shade = (range) => shades.forEach((box, side) => {
    box.hidden = !range;
    if (range) Object.assign(box.style, across(side ? [range[1], span[1]] : [span[0], range[0]], span));
  });
  shade(time);
  surface.append(...shades);
  surface.addEventListener('pointerdown', (press) => {
    if (press.button !== 0) return;
    const band = kindOfBand.get(/** @type {Element} */ (press.target).closest('.band') ?? surface);
    /** @param {PointerEvent} event */
    const dragged = (event) => {
      const ends = [press, event].map((each) => sliceAt(surface, span, each)).sort((a, b) => a - b);
      return Math.abs(event.clientX - press.clientX) < SHORTEST_DRAG ? null : [ends[0], ends[1] + 1];
    };
    surface.setPointerCapture(press.pointerId);
    surface.onpointermove = (event) => shade(dragged(event) ?? time);
    surface.onpointerup = (event) => {
      surface.onpointermove = surface.onpointerup = null;
      const range = dragged(event);
      if (range) go({time: rangeText(range)});
      else if (band) go(toggled(band.key, ...band.values));
      else if (time) go({time: null});
    };
  });
  return surface;
}

/**
 * @param {HTMLElement} surface
 * @param {number[]} span
 * @param {{clientX: number}} pointer
 */
export function sliceAt(surface, [start, end], {clientX}) {
  const {left, width} = surface.getBoundingClientRect();
  return Math.min(Math.max(start + Math.floor((clientX - left) / width * (end - start)), start), end - 1);
}
