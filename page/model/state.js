// All of the view's state is in the URL's fragment, so Back and bookmarks work. A value that does not fit this
// profile counts as not given.
import {seconds, shellWord} from './format.js';
import {keys} from './keys.js';
import {profile} from './profile.js';
import {isOfData} from './sums.js';

/** @typedef {Record<string, string | string[] | null>} Changes Null or '' removes a setting. */

function settings() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {string} name */
export function setting(name) {
  return settings().get(name) ?? '';
}

/** @param {string} name */
export function settingList(name) {
  return settings().getAll(name);
}

/**
 * The setting if it is one of the choices, or else the first of them.
 * @param {string} name
 * @param {string[]} choices
 */
export function choice(name, choices) {
  return choices.includes(setting(name)) ? setting(name) : choices[0];
}

/** What is chosen in one view and must not filter or rank another, unless a link hands it on. */
const OF_ONE_VIEW = ['event', 'find', 'match', 'rows'];

/** @param {Changes} changes */
export function linkTo(changes) {
  const next = settings();
  if (changes.view && changes.view !== setting('view')) OF_ONE_VIEW.forEach((name) => next.delete(name));
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat()) if (value) next.append(name, value);
  }
  return `#${next}`;
}

/**
 * A step that Back undoes. The page is drawn again.
 * @param {Changes} changes
 * @param {boolean} amends Whether it belongs to the step before.
 */
export function go(changes, amends = false) {
  if (amends) remember(changes);
  else history.pushState(null, '', linkTo(changes));
  dispatchEvent(new PopStateEvent('popstate'));
}

/**
 * Notes a small change that the view has already shown, such as a letter typed into a search.
 * @param {Changes} changes
 */
export function remember(changes) {
  history.replaceState(history.state, '', linkTo(changes));
}

/** @returns {number} What tells this step of the history from the others. */
export function currentStep() {
  if (history.state === null) history.replaceState(Math.random(), '');
  return history.state;
}

/** @param {string} name A setting that holds "A:B" in seconds. Gives slices. */
export function rangeSetting(name) {
  const ends = setting(name).split(':').map((text) => Math.round(Number(text) * 1e9 / profile.slice));
  const [from, to] = [Math.max(ends[0], 0), Math.min(ends[1], profile.sliceCount)];
  return from < to ? [from, to] : null;
}

/** @param {number[]} slices */
export function rangeText(slices) {
  return slices.map((slice) => seconds(slice * profile.slice)).join(':');
}

/**
 * Splits each of a setting's values at its first '='.
 * @param {string} name
 */
export function pairs(name) {
  return settingList(name).map((text) => [text.slice(0, text.indexOf('=')), text.slice(text.indexOf('=') + 1)]);
}

/** @returns {import('./sums.js').Selection} */
export function currentSelection() {
  return {where: pairs('where').filter(([key]) => keys().has(key)), time: rangeSetting('time'),
    raw: setting('skid') === 'raw'};
}

/**
 * The change that keeps only these values of a key, or with none or '' every value.
 * @param {string} key
 * @param {string[]} values
 */
export function only(key, ...values) {
  const others = settingList('where').filter((condition) => !condition.startsWith(`${key}=`));
  return {where: [...others, ...values.filter(Boolean).map((value) => `${key}=${value}`)]};
}

/**
 * @param {string} key
 * @param {string} value
 */
export function isChosen(key, value) {
  return settingList('where').includes(`${key}=${value}`);
}

/**
 * Like `only`, but values that are already chosen are let go.
 * @param {string} key
 * @param {string[]} values
 */
export function toggled(key, ...values) {
  return values.every((value) => isChosen(key, value)) ? only(key) : only(key, ...values);
}

/** The columns that add up, and so can be drawn. */
export function events() {
  return profile.columns.filter((column) => !column.steps && column.measured);
}

/** Those of them that have numbers under the filters. */
export function offeredEvents() {
  return isOfData(currentSelection()) ? events().filter(({method}) => method === 'simulated') : events();
}

/** The index of the column that the charts draw. */
export function currentEvent(needsCode = false) {
  const names = offeredEvents().filter((column) => column.hasCode || !needsCode).map((column) => column.name);
  const name = choice('event', names);
  return profile.columns.findIndex((column) => column.name === name);
}

/**
 * The change that makes a view rank by a column. Only Hotspots ranks by a metric; the others take its first input.
 * @param {string} view
 * @param {import('./profile.js').Column} column
 * @returns {Changes}
 */
export function rankedBy(view, column) {
  const input = column.steps?.find((step) => step.kind === 'input');
  if (view !== 'hotspots') return input ? rankedBy(view, profile.columns[input.column]) : {view, event: column.name};
  const show = settingList('show').filter((each) => each !== `hidden=${column.name}`);
  if (column.minor && !show.some((each) => each.endsWith(`=${column.name}`))) show.push(`count=${column.name}`);
  return {view, sort: column.name, reverse: null, show};
}

/** The filters in words, to follow a title: ", phase=2, 1 to 2 s". */
export function describeFilters() {
  const {where, time} = currentSelection();
  return [...where.map((pair) => pair.join('=')), ...(time ? [`${rangeText(time).replace(':', ' to ')} s`] : [])]
    .map((text) => `, ${text}`).join('');
}

/**
 * The command that prints the current selection's numbers.
 * @param {string} command
 * @param {string[]} options
 */
export function commandLine(command, options, results = profile.arguments) {
  const {where, time, raw} = currentSelection();
  const words = [
    ...options,
    ...where.flatMap((pair) => ['--where', pair.join('=')]),
    ...(time ? ['--time', rangeText(time)] : []),
    ...(raw ? ['--skid', 'raw'] : []),
  ];
  return ['clocktick', command, results, ...words.map(shellWord)].join(' ');
}
