// What rows can be grouped and filtered by: the keys of `clocktick report --by`.
import {baseName} from './format.js';
import {cached, profile} from './profile.js';

/**
 * @typedef {object} Label
 * @property {string} text
 * @property {string} value As --where takes it; '' if it is missing.
 * @property {string} [detail] What tells it from others with the same text.
 * @property {number} [place] For a row of code, where to show it.
 * @property {number} [phase]
 */

/** @typedef {'position' | 'context' | 'stretch'} Dimension */
/** @typedef {{of: Dimension, label: (index: number) => Label, detail?: string, isKind?: boolean}} Key */

/** @param {string} what */
function missing(what) {
  return {text: `[no ${what}]`, value: ''};
}

/**
 * @param {number} position
 * @returns {Label}
 */
function functionLabel(position) {
  const place = profile.positions.place[position];
  const id = profile.places.function[place];
  const name = profile.functions.name[id];
  return {text: name, value: name, detail: profile.functions.module[id], place};
}

/**
 * @param {number} position
 * @returns {Label}
 */
function fileLabel(position) {
  const place = profile.positions.place[position];
  return plain('file', profile.files[profile.places.file[place]]?.path);
}

/**
 * @param {number} position
 * @returns {Label}
 */
function lineLabel(position) {
  const place = profile.positions.place[position];
  const file = profile.files[profile.places.file[place]];
  const line = profile.places.line[place];
  if (!file) return missing('line');
  const detail = file.lines[line]?.trim() ?? file.path;
  return {text: `${baseName(file.path)}:${line || '?'}`, value: `${file.path}:${line}`, detail, place};
}

/**
 * @param {number} position
 * @returns {Label}
 */
function addressLabel(position) {
  const {text, detail, place} = functionLabel(position);
  const address = `0x${profile.positions.address[position]}`;
  return {text: address, value: address, detail: `${text} in ${detail}`, place};
}

/**
 * @param {string} what
 * @param {string | null | undefined} text
 */
function plain(what, text) {
  return text ? {text, value: text} : missing(what);
}

/**
 * As in `report`, each function has a row for what is outside its loops.
 * @param {number} position
 */
function outsideLoops(position) {
  const {text, detail} = functionLabel(position);
  return {text: `[no loop] in ${text}`, value: '', detail: `${text} in ${detail}`};
}

/**
 * @param {import('./profile.js').KeyInfo} key
 * @returns {[string, Key]}
 */
function instructionKey({name, isKind}) {
  const label = (/** @type {number} */ position) => {
    const {isDecoded, labels} = profile.works[profile.positions.work[position]];
    if (name === 'loop' && !labels[name]) return outsideLoops(position);
    return plain(isKind && !isDecoded ? 'code' : name, labels[name]);
  };
  return [name, {of: 'position', label, isKind}];
}

/**
 * @param {import('./profile.js').KeyInfo} key
 * @returns {[string, Key]}
 */
function contextKey({name}) {
  return [name, {of: 'context', label: (context) => plain(name, profile.contexts[context][name])}];
}

/** @param {number} phase */
export function phaseName(phase) {
  return `${profile.phases[phase].number} ${profile.phases[phase].label}`;
}

/**
 * @param {number} stretch
 * @returns {Label}
 */
function phaseLabel(stretch) {
  const phase = profile.stretches.phase[stretch];
  return phase < 0 ? missing('phase') : {text: phaseName(phase), value: String(profile.phases[phase].number), phase};
}

/** @type {[string, Key][]} */
const ownKeys = [
  ['function', {of: 'position', label: functionLabel, detail: 'module'}],
  ['module', {of: 'position', label: (position) => plain('module', functionLabel(position).detail)}],
  ['file', {of: 'position', label: fileLabel}],
  ['line', {of: 'position', label: lineLabel, detail: 'source'}],
  ['address', {of: 'position', label: addressLabel, detail: 'function'}],
  ['phase', {of: 'stretch', label: phaseLabel}],
];

/** @type {Map<string, Key> | undefined} */
let allKeys;

/** The page labels code and phases itself. The profile brings the other keys, with their labels. */
export function keys() {
  allKeys ??=
    new Map([...ownKeys, ...profile.instructionKeys.map(instructionKey), ...profile.contextKeys.map(contextKey)]);
  return allKeys;
}

/** @param {Dimension} dimension */
export function sizeOf(dimension) {
  const items = {position: profile.positions.place, context: profile.contexts, stretch: profile.stretches.phase};
  return items[dimension].length;
}

/** A key's distinct labels, and the row that each position, context or stretch belongs to. */
export const grouping = cached((/** @type {string} */ name) => {
  const key = /** @type {Key} */ (keys().get(name));
  /** @type {Label[]} */
  const labels = [];
  const known = new Map();
  const rowOf = Int32Array.from({length: sizeOf(key.of)}, (_, index) => {
    const label = key.label(index);
    const identity = `${label.value}\n${label.detail}`;
    if (!known.has(identity)) known.set(identity, labels.push(label) - 1);
    return known.get(identity);
  });
  return {of: key.of, labels, rowOf};
});

/** The keys that tell anything apart in this profile. */
export function usefulKeys() {
  const hasCode = profile.columns.some((column) => column.hasCode);
  return [...keys()].filter(([name, key]) => {
    if (key.of === 'position') return hasCode;
    /* One region or array is told apart from what has none. */
    const least = ['region', 'data'].includes(name) ? 1 : 2;
    return name === 'thread' || grouping(name).labels.filter((label) => label.value).length >= least;
  }).map(([name]) => name);
}
