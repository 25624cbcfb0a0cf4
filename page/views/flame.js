// The flame graph, with callers above what they called or, inverted, each function above its callers.
import {callTree} from '../model/calltree.js';
import {percent, plural, quantity} from '../model/format.js';
import {cached, profile} from '../model/profile.js';
import {currentEvent, currentSelection, describeFilters, go, rankedBy, setting} from '../model/state.js';
import {everything} from '../model/sums.js';
import {ranked, tableBy} from '../model/table.js';
import {SERIES_COLOURS, tint} from '../parts/colours.js';
import {
  emptyState, eventChooser, inTerminal, link, searchBox, skidSwitch, sourceOf, swatch, switcher,
} from '../parts/controls.js';
import {cssPercent, element} from '../parts/dom.js';
import {hideTooltip, showTooltip} from '../parts/popups.js';
import {noCode, recordingCommand} from '../parts/recording.js';
import {chartButtons} from '../parts/saving.js';

/** @typedef {import('../model/calltree.js').Branch} Branch */
/**
 * @typedef {{branch: Branch, parent: Box | null, depth: number, left: number, width: number, isFolded?: boolean}} Box
 */

const ROW_HEIGHT = 21;
const MOST_BOXES = 1000;
/** As shares of the graph's width. */
const NARROWEST = 0.001;
const NARROWEST_NAMED = 0.025;

/** @param {Box} box */
function isInKernel({branch}) {
  return profile.functions.module[branch.function] === '[kernel]';
}

/**
 * The boxes from the root down to the one zoomed into, then those under it. Where there are too many, the widest.
 * @param {Branch} root
 * @param {boolean} foldsKernel What the kernel called shows only when the zoom is in the kernel.
 */
function layOut(root, foldsKernel) {
  /** @type {Box[]} */
  const trail = [{branch: root, parent: null, depth: 0, left: 0, width: 1}];
  for (const id of setting('zoom').split('.').filter(Boolean).map(Number)) {
    const parent = trail[trail.length - 1];
    const branch = parent.branch.children().find((child) => child.function === id);
    if (!branch) break;
    trail.push({branch, parent, depth: trail.length, left: 0, width: 1});
  }
  const focus = trail[trail.length - 1];
  for (let narrowest = NARROWEST; ; narrowest *= 2) {
    const boxes = [focus];
    for (let at = 0; at < boxes.length && (boxes.length <= MOST_BOXES || narrowest > 1 / 2); at++) {
      const parent = boxes[at];
      parent.isFolded = foldsKernel && isInKernel(parent) && !isInKernel(focus) && parent.branch.children().length > 0;
      if (parent.isFolded) continue;
      let left = parent.left;
      for (const branch of parent.branch.children()) {
        const width = branch.value / focus.branch.value;
        if (width < narrowest) break;
        boxes.push({branch, parent, depth: parent.depth + 1, left, width});
        left += width;
      }
    }
    if (boxes.length <= MOST_BOXES || narrowest > 1 / 2) return {boxes: [...trail.slice(0, -1), ...boxes], focus};
  }
}

/** @param {Branch} branch */
function nameOf(branch) {
  return profile.functions.name[branch.function] ?? 'all';
}

/** @param {Box} box */
function zoomTo(box) {
  const path = [];
  for (let at = box; at.parent; at = at.parent) path.unshift(at.branch.function);
  go({zoom: path.join('.')});
}

/**
 * @param {Box} box
 * @param {Branch} root
 * @param {string} unit
 * @param {boolean} inverted
 */
function describe({branch, isFolded}, root, unit, inverted) {
  const self = branch.children().reduce((rest, child) => rest - child.value, branch.value);
  return [
    `${quantity(branch.value, unit)}, ${percent(branch.value / root.value)}`,
    branch.samples > 0 && plural(branch.samples, 'sample'),
    !inverted && branch !== root && `${quantity(Math.max(self, 0), unit)} in itself`,
    isFolded && 'click to unfold',
    branch.inlined && 'inlined',
    branch.inferred && 'inferred from other samples',
  ].filter(Boolean).join(' · ');
}

/**
 * The box that an arrow key leads to.
 * @param {Box[]} boxes
 * @param {Box} from
 * @param {string} key
 */
function neighbour(boxes, from, key) {
  const row = boxes.filter((box) => box.depth === from.depth);
  return {
    ArrowUp: from.parent,
    ArrowDown: boxes.find((box) => box.parent === from),
    ArrowLeft: row[row.indexOf(from) - 1],
    ArrowRight: row[row.indexOf(from) + 1],
  }[key];
}

/** The modules with colours of their own, whatever the selection. */
const colouredModules = cached((/** @type {number} */ column) => {
  const {labels, seriesOf} = tableBy(everything, 'module');
  return ranked(seriesOf(profile.columns[column]).values).slice(0, SERIES_COLOURS).map((row) => labels[row].text);
});

/**
 * @param {Box} box
 * @param {Box} focus
 * @param {string[]} modules
 */
function boxElement({branch, depth, left, width, isFolded}, focus, modules) {
  const classes = [depth < focus.depth && '.above', branch.inlined && '.inlined', branch.inferred && '.inferred'];
  return element(`div.frame${classes.filter(Boolean).join('')}`, {
    style: {
      left: cssPercent(left), width: cssPercent(width), top: `${depth * ROW_HEIGHT}px`,
      '--colour': tint(modules.indexOf(profile.functions.module[branch.function])),
    },
  }, width >= NARROWEST_NAMED && nameOf(branch) + (isFolded ? ' (folded)' : ''));
}

/**
 * @param {ReturnType<typeof layOut>} layout
 * @param {HTMLElement[]} frames An element for each box.
 * @param {(box: Box) => string} figures
 * @param {import('../model/profile.js').Column} column
 */
function graph({boxes, focus}, frames, figures, column) {
  const status = element('p.status', {id: 'frame-status', 'aria-live': 'polite'});
  let current = focus;
  /** @param {Box} box */
  function select(box) {
    frames[boxes.indexOf(current)].classList.remove('current');
    frames[boxes.indexOf(current = box)].classList.add('current');
    const id = box.branch.function;
    status.replaceChildren(element('b', {}, nameOf(box.branch)), element('span', {}, figures(box)),
      id >= 0 && id !== profile.cutShort ? link({...sourceOf(id), ...rankedBy('source', column)}, 'Source') : '');
  }
  select(focus);
  const boxAt = (/** @type {{target: HTMLElement}} */ event) => boxes[frames.indexOf(event.target)];
  return [status, element('div.flame', {
    id: 'flame', tabindex: 0, role: 'application', 'aria-label': 'Flame graph. Arrow keys move, and Enter zooms.',
    'data-keys': 'ArrowUp ArrowDown ArrowLeft ArrowRight Enter Escape',
    style: {height: `${(boxes[boxes.length - 1].depth + 1) * ROW_HEIGHT}px`},
    click: (event) => boxAt(event) && zoomTo(boxAt(event)),
    pointerleave: hideTooltip,
    pointermove: (event) => {
      const box = boxAt(event);
      if (!box) return hideTooltip();
      showTooltip(event, element('h4', {}, nameOf(box.branch)),
        element('p.dim', {}, profile.functions.module[box.branch.function]), element('p', {}, figures(box)));
    },
    keydown: (event) => {
      if (event.key === 'Enter') zoomTo(current);
      if (event.key === 'Escape' && focus.parent) zoomTo(focus.parent);
      if (!event.key.startsWith('Arrow') || event.altKey) return;
      event.preventDefault();
      select(neighbour(boxes, current, event.key) ?? current);
      frames[boxes.indexOf(current)].scrollIntoView({block: 'nearest'});
    },
  }, frames)];
}

export function flame() {
  const column = currentEvent(true);
  if (column < 0) return [noCode()];
  const inverted = setting('flame') === 'inverted';
  const {root, under} = callTree(column, currentSelection(), inverted);
  if (!(root.value > 0)) {
    return [element('div.toolbar', {}, eventChooser(column)), emptyState('Nothing was measured in this selection.')];
  }
  const {unit} = profile.columns[column];
  const layout = layOut(root, !inverted);
  const modules = colouredModules(column);
  const frames = layout.boxes.map((box) => boxElement(box, layout.focus, modules));
  const [status, picture] = graph(layout, frames, (box) => describe(box, root, unit, inverted),
    profile.columns[column]);

  const found = element('span', {id: 'found', role: 'status'});
  function search() {
    const sought = setting('match').toLowerCase();
    const matches = sought ? profile.functions.name.map((name) => name.toLowerCase().includes(sought)) : [];
    picture.classList.toggle('searching', sought !== '');
    frames.forEach((frame, at) => frame.classList.toggle('match', matches[layout.boxes[at].branch.function] === true));
    const value = sought ? under(matches) : 0;
    found.textContent = !sought ? '' :
      value > 0 ? `${percent(value / root.value)} in or under matches: ${quantity(value, unit)}` : 'No match';
  }
  search();

  const title = `${profile.columns[column].name} by ${inverted ? 'function and its callers' : 'call path'}: ` +
    `${quantity(root.value, unit)} in all${describeFilters()}`;
  const has = (/** @type {'inlined' | 'inferred'} */ mark) => layout.boxes.some(({branch}) => branch[mark]);
  return [
    element('div.toolbar', {},
      switcher('flame', '', [['down', 'Top down', 'Each function above what it called'],
        ['inverted', 'Inverted', 'Each function above its callers']], {zoom: null}),
      eventChooser(column), searchBox('match', 'Search functions', search), found, element('span.spacer'),
      layout.focus.parent && element('button', {id: 'zoom-out', click: () => go({zoom: null})}, 'Reset zoom'),
      skidSwitch([profile.columns[column]])),
    !profile.hasStacks && element('p.note', {}, 'This result has no call stacks, so the graph shows only functions ' +
      'and what was inlined into them. Record them with ',
    recordingCommand(profile.columns[column].method === 'exact' ? 'record --exact -g' : 'record -g')),
    element('div.card', {}, chartButtons('flame', title), element('div.legend', {},
      modules.map((module, at) => element('span', {}, swatch(tint(at)), module)),
      element('span', {}, swatch(tint(-1)), 'other'),
      has('inlined') && element('i', {}, 'italic: inlined'),
      has('inferred') && element('span', {}, 'hatched: inferred')), status, picture),
    profile.hasStacks && !inverted && inTerminal('report', ['--tree', '--columns', profile.columns[column].name]),
  ];
}
