// One function's source beside its assembly.
import {annotate, describeOrigin} from '../model/annotation.js';
import {baseName, count, grouped, percent, plural, quantity} from '../model/format.js';
import {sizeOf} from '../model/keys.js';
import {missesBeside} from '../model/misses.js';
import {columnNamed, profile} from '../model/profile.js';
import {currentEvent, currentSelection, go, remember, setting} from '../model/state.js';
import {ranked, seriesSource, tableBy} from '../model/table.js';
import {drawJumps, layJumps} from '../parts/arrows.js';
import {dropdown, emptyState, eventChooser, inTerminal, link, skidSwitch, sourceOf} from '../parts/controls.js';
import {cssPercent, element} from '../parts/dom.js';
import {noCode} from '../parts/recording.js';
import {scroller} from '../parts/scroller.js';

/** @typedef {import('../model/annotation.js').Row} Row */
/** @typedef {ReturnType<typeof annotate>} Annotation */
/** @typedef {{line: string, instruction: number}} Focus */
/** @typedef {import('../model/misses.js').Misses} Beside */

const LISTED_FUNCTIONS = 200;
const HOT_LINES = 5;
const LEAST_HOT_SHARE = 0.02;
const MAP_MARKS = 300;

/** By their bits in Row.marks, which are those of CtBlame: a sign, and what it means. */
const doubts = new Map([
  [1 << 3, ['≈', 'probably from an indirect call or jump, whose target was not recorded']],
  [1 << 4, ['÷', 'split between several instructions that could have run before the sample']],
  [1 << 5, ['?', 'left where it landed, since what ran before is not known']],
]);

/** @param {Row} row */
function doubtsOf({marks, value}) {
  return value > 0 ? [...doubts].filter(([bit]) => (marks ?? 0) & bit).map(([, doubt]) => doubt) : [];
}

/**
 * The index of the row with the most, among those that pass; -1 if none does.
 * @param {Row[]} rows
 * @param {(row: Row) => boolean} passes
 */
function hottest(rows, passes) {
  return rows.reduce((best, row, at) =>
    (!row.heading && passes(row) && (best < 0 || row.value > rows[best].value) ? at : best), -1);
}

/** @param {Row} row */
function instructionCells(row) {
  const [, mnemonic, operands] = /^(\S*)(.*)$/.exec(row.text) ?? [];
  const origin = row.from === undefined ? [] : describeOrigin(row.from);
  const signs = doubtsOf(row);
  return [
    element('span.sign', {title: signs.map(([, meaning]) => meaning).join('\n')}, signs.at(-1)?.[0]),
    element('span.position', {}, row.gutter),
    element('span.jump-label', {}, row.label),
    element('span.text', {title: row.text}, element('b', {}, mnemonic), operands),
    origin.length > 0 && element('span.origin', {title: origin.join('\ninlined at ')},
      profile.functions.name[profile.places.function[row.from ?? -1]]),
  ];
}

/** @param {Row} row */
function lineCells(row) {
  return [element('span.position', {}, row.gutter), element('span.text', {title: row.text.trim()}, row.text)];
}

/**
 * @typedef {object} PaneOptions
 * @property {string} id
 * @property {string} title
 * @property {Row[]} rows
 * @property {(row: Row) => import('../parts/dom.js').Child[]} cells
 * @property {() => number} current The row that the keys move from.
 * @property {(row: number) => void} select
 * @property {(first: number, end: number) => Element} [decoration]
 */

/**
 * @param {PaneOptions} options
 * @param {{whole: number, column: import('../model/profile.js').Column, beside: Beside[]}} scale
 * @param {Focus} focus
 */
function pane({id, title, rows, cells, current, select, decoration}, {whole, column, beside}, focus) {
  const peak = rows.reduce((most, row) => Math.max(most, row.value), 0);
  /** @param {number} at */
  function rowElement(at) {
    const row = rows[at];
    if (row.heading) return element('div.row.heading', {title: row.text, role: 'presentation'}, row.text);
    const isLinked = row.line !== '' && row.line === focus.line;
    return element(`div.row${isLinked ? '.linked' : ''}${row.line || id === 'assembly' ? '' : '.no-code'}`, {
      id: `${id}-${at}`, role: 'option', 'aria-selected': String(at === current()), 'data-line': row.line,
      click: () => select(at),
    }, element('span.cost', {style: {'--heat': cssPercent(row.value / peak || 0)}}, row.value !== 0 &&
      [element('span.figure', {}, count(row.value, column.unit)),
        element('span.share', {}, percent(row.value / whole))]),
    beside.map(({textOf}) => element('span.beside', {}, textOf(row))), cells(row));
  }
  /** @param {KeyboardEvent} event */
  function move(event) {
    const step = {ArrowDown: 1, ArrowUp: -1, n: 1, p: -1}[event.key];
    const jump = event.key === 'Enter' ? rows[current()]?.target : undefined;
    if (jump !== undefined) select(jump);
    if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const stops = (/** @type {Row} */ row) =>
      !row.heading && (event.key.startsWith('Arrow') ? row.line || id === 'assembly' : row.value > 0);
    let next = current() + step;
    while (rows[next] && !stops(rows[next])) next += step;
    if (rows[next]) select(next);
  }
  const keys = id === 'assembly' && 'ArrowDown ArrowUp n p Enter';
  const attributes = {id, role: 'listbox', 'aria-label': title, 'data-keys': keys, keydown: move};
  const list = scroller(attributes, rows.length, (first, end) => {
    list.box.setAttribute('aria-activedescendant', `${id}-${current()}`);
    return [...rows.slice(first, end).map((_, at) => rowElement(first + at)),
      ...(decoration ? [decoration(first, end)] : [])];
  });
  const widest = rows.reduce((most, row) => Math.max(most, row.gutter.length), 0);
  const marks = ranked(Float64Array.from(rows, (row) => row.value)).slice(0, MAP_MARKS).reverse().map((at) =>
    element('div', {click: () => select(at),
      style: {top: cssPercent(at / rows.length), width: cssPercent(Math.max(0.25, rows[at].value / peak))}}));
  return {
    ...list,
    element: element('section.pane', {style: {'--position': `${widest}ch`, '--beside': `${beside.length}`}},
      element('h2', {}, element('span.cost', {title: column.name}, column.name),
        element('span.besides', {}, beside.map(({column: {name, method}}) =>
          element('span.beside', {title: `${name}, ${method}`}, name))), title),
      element('div.listing', {}, list.box, element('div.heat-map', {'aria-hidden': 'true'}, marks))),
  };
}

/**
 * Says in words what is selected.
 * @param {Annotation} annotation
 * @param {Focus} focus
 * @param {string} unit
 */
function describeFocus({lines, instructions}, focus, unit) {
  const line = lines.find((row) => row.line !== '' && row.line === focus.line);
  const instruction = instructions[focus.instruction];
  const cost = (/** @type {Row} */ row) =>
    quantity(row.value, unit) + (row.samples > 0 ? ` from ${plural(row.samples, 'sample')}` : '');
  const inlined = profile.places.function[instruction?.from ?? -1];
  return [
    line && element('span', {}, element('b', {}, `Line ${line.gutter}: `), cost(line),
      line.inlinedValue ? `, of which ${quantity(line.inlinedValue, unit)} in inlined code` : ''),
    instruction && element('span', {}, element('b', {}, `0x${instruction.gutter}: `), cost(instruction),
      doubtsOf(instruction).map(([sign, meaning]) => `; ${sign} ${meaning}`),
      inlined !== undefined && ['; inlined from ', link(sourceOf(inlined), profile.functions.name[inlined])]),
  ];
}

/**
 * @param {Annotation} annotation
 * @param {import('../model/profile.js').Column} column
 * @param {Beside[]} beside
 */
function panes(annotation, column, beside) {
  const {lines, instructions} = annotation;
  const scale = {whole: annotation.value, column, beside};
  /** @type {Focus} */
  const focus = {line: '', instruction: -1};
  const status = element('div.focus', {id: 'focus', 'aria-live': 'polite'});
  const lineRow = () => lines.findIndex((row) => row.line !== '' && row.line === focus.line);
  const jumps = layJumps(instructions);

  /** @param {number} at */
  function selectInstruction(at) {
    Object.assign(focus, {instruction: at, line: instructions[at]?.line ?? ''});
    left.reveal(lineRow());
    right.reveal(at);
    status.replaceChildren(element('p', {}, describeFocus(annotation, focus, column.unit)));
    remember({line: focus.line, address: instructions[at]?.gutter ?? null});
  }
  /** @param {string} line */
  const hottestOf = (line) => hottest(instructions, (row) => row.line === line);
  const selectLine = (/** @type {number} */ at) => lines[at].line && selectInstruction(hottestOf(lines[at].line));

  const left = pane({id: 'lines', title: 'Source', rows: lines, cells: lineCells, current: lineRow, select: selectLine},
    scale, focus);
  const right = pane({
    id: 'assembly', title: 'Assembly', rows: instructions, cells: instructionCells, current: () => focus.instruction,
    select: selectInstruction, decoration: (first, end) => drawJumps(jumps, first, end, focus.instruction),
  }, scale, focus);
  const both = element(beside.length > 0 ? 'div.panes.crowded' : 'div.panes', {
    pointerover: (event) => {
      const line = event.target.closest('.row')?.getAttribute('data-line');
      for (const row of both.querySelectorAll('.row')) {
        row.classList.toggle('hovered', Boolean(line) && row.getAttribute('data-line') === line);
      }
    },
  }, lines.length > 0 && left.element, right.element);

  const wanted = [
    instructions.findIndex((row) => !row.heading && row.gutter === setting('address')),
    setting('line') ? hottestOf(setting('line')) : -1,
    hottest(instructions, () => true),
  ];
  /* Scrolling has to wait until the panes are in the page. */
  queueMicrotask(() => selectInstruction(wanted.find((at) => at >= 0) ?? -1));
  const hotLines = ranked(Float64Array.from(lines, (row) => row.value)).slice(0, HOT_LINES)
    .filter((at) => lines[at].value >= LEAST_HOT_SHARE * annotation.value);
  const fileOf = (/** @type {number} */ at) => parseInt(lines[at].line);
  const inOneFile = new Set(lines.flatMap((row, at) => (row.line ? fileOf(at) : []))).size === 1;
  const shortcuts = hotLines.map((at) =>
    element('button', {click: () => selectLine(at), title: lines[at].text.trim()},
      `${inOneFile ? 'line ' : `${baseName(profile.files[fileOf(at)].path)}:`}${lines[at].gutter} `,
      element('b', {}, percent(lines[at].value / annotation.value))));
  return {content: [both, status], shortcuts};
}

/**
 * The function that the URL names or else the hottest, and a list to choose another from.
 * @param {import('../model/profile.js').Column} column
 */
function chooseFunction(column) {
  const {functions, places} = profile;
  const {labels, seriesOf} = tableBy(currentSelection(), 'function');
  const {values, total} = seriesOf(column);
  const hot = ranked(values).slice(0, LISTED_FUNCTIONS).map((row) =>
    ({id: places.function[labels[row].place ?? -1], share: values[row] / total}));
  const named =
    functions.name.findIndex((name, at) => name === setting('function') && functions.module[at] === setting('module'));
  const id = named >= 0 ? named : hot[0]?.id ?? -1;
  const listed = id < 0 || hot.some((each) => each.id === id) ? [] : [[`${id}`, functions.name[id]]];
  const options =
    [...listed, ...hot.map((each) => [`${each.id}`, `${functions.name[each.id]} · ${percent(each.share)}`])];
  return {id, chooser: id >= 0 &&
    dropdown('function', 'Function', options, `${id}`, (value) => go(sourceOf(Number(value))))};
}

/**
 * "Called 12 times. ", or '' if that is not known.
 * @param {number} id
 */
function describeCalls(id) {
  const entries = columnNamed('entries');
  if (!entries) return '';
  const {labels, seriesOf} = tableBy(currentSelection(), 'function');
  const calls = seriesOf(entries).values[labels.findIndex(({place}) => profile.places.function[place ?? -1] === id)];
  if (!(calls > 0)) return '';
  return `Called ${currentSelection().time ? 'about ' : ''}${calls === 1 ? 'once' : `${grouped(calls)} times`}. `;
}

export function source() {
  const index = currentEvent(true);
  if (index < 0) return [noCode()];
  const column = profile.columns[index];
  const selection = currentSelection();
  const {id, chooser} = chooseFunction(column);
  const toolbar = element('div.toolbar', {}, chooser, eventChooser(index), element('span.spacer'),
    skidSwitch([column]));
  if (id < 0) return [toolbar, emptyState('Nothing was measured in this selection.')];

  const positions = sizeOf('position');
  const ownRows = Int32Array.from({length: positions}, (_, position) => position);
  const series = seriesSource(selection, {position: ownRows, count: positions})(column);
  const annotation = annotate(id, series, selection.raw);
  const name = profile.functions.name[id];
  if (annotation.instructions.length === 0) {
    return [toolbar, emptyState(`Nothing was measured in ${name} itself, only in what it called.`)];
  }
  if (annotation.value === 0) return [toolbar, emptyState(`${name} has nothing in this selection, by ${column.name}.`)];
  const beside = missesBeside(annotation.instructions, column, selection);
  const {content, shortcuts} = panes(annotation, column, beside);
  const hasNamesake = profile.functions.name.some((other, at) => other === name && at !== id);
  const notes = [
    ...annotation.notes,
    annotation.lines.length === 0 && `There are no line numbers for ${name}: ` + (annotation.isBrief ?
      "it is the system's code, and hardly ran." : `${profile.functions.module[id]} had no debug information. ` +
      'Build it with -g, or install its debug package, and record again.'),
    column.skid === 'window' && column.precise < 1 && `${column.name} is not precise: the cause of a sample may be ` +
      'any of the ten or so instructions before it.',
  ];
  return [
    toolbar,
    element('div.toolbar.hot-lines', {}, element('span', {id: 'function-cost'},
      element('b', {}, quantity(annotation.value, column.unit)),
      ` with inlined code, ${percent(annotation.value / series.total)} of the selection. ` +
        describeCalls(id) + 'Shares below are of the function.'),
    element('span.spacer'), shortcuts),
    ...notes.map((note) => note && element('p.note', {}, note)),
    ...content,
    inTerminal('annotate', ['--function', name, '--columns',
      [column, ...beside.map((misses) => misses.column)].map((each) => each.name).join(','),
      ...(hasNamesake ? ['--where', `module=${profile.functions.module[id]}`] : [])]),
  ];
}
