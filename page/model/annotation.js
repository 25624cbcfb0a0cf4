// One function's source lines and instructions, with the cost of each.
import {baseName} from './format.js';
import {inlineChain, profile} from './profile.js';
import {sharesOfLandings} from './sums.js';

/** @typedef {import('./table.js').Series} Series */

/**
 * A row of either pane: a line, an instruction, or with `heading` a break between them.
 * @typedef {object} Row
 * @property {string} text
 * @property {boolean} [heading]
 * @property {string} line "FILE:LINE" with the file's index, or ''. Rows that share it highlight each other.
 * @property {string} gutter A line's number or an instruction's address.
 * @property {number} value
 * @property {number} samples
 * @property {number} [inlinedValue] The part of a line's value in code that was inlined there.
 * @property {number} [from] The place of an instruction that was inlined from another function.
 * @property {number} [position] An instruction's, or -1.
 * @property {string} [label]
 * @property {number} [target] The row that an instruction jumps to.
 * @property {number} [marks] A bit for each way in which blame came to it.
 */

/** Lines shown before and after a function's own. */
const CONTEXT_LINES = 4;
/** A longer run of lines with no code is left out. */
const LONGEST_GAP = 40;

/**
 * @param {string} text
 * @returns {Row}
 */
function heading(text) {
  return {text, heading: true, line: '', gutter: '', value: 0, samples: 0};
}

/**
 * The place in the function `id` that some code came from, or -1 if it is no part of it.
 * @param {number} place
 * @param {number} id
 */
export function placeWithin(place, id) {
  while (place >= 0 && profile.places.function[place] !== id) place = profile.places.caller[place];
  return place;
}

/** @param {number} place */
export function lineOf(place) {
  const {file, line} = profile.places;
  return file[place] >= 0 && line[place] > 0 ? `${file[place]}:${line[place]}` : '';
}

/**
 * @param {number} column
 * @param {boolean} raw
 */
function marksOfPositions(column, raw) {
  const marks = new Uint32Array(profile.positions.place.length);
  const {first, count} = sharesOfLandings(raw);
  const {shares} = profile;
  profile.landings.column.forEach((each, landing) => {
    if (each !== column) return;
    for (let at = first[landing]; at < first[landing] + count[landing]; at++) {
      marks[shares.position[at]] |= shares.marks[at];
    }
  });
  return marks;
}

/**
 * The instructions of a listing, and any addresses that were hit but start none.
 * @param {import('./profile.js').Listing} listing
 * @param {Map<string, number>} positionAt
 */
function entriesOf(listing, positionAt) {
  const entries = listing.address.map((address, at) => ({
    address, text: listing.text[at], label: listing.label[at], place: listing.place[at],
    target: listing.address[listing.target[at]],
  }));
  const listed = new Set(listing.address);
  for (const [address, position] of positionAt) {
    if (listed.has(address)) continue;
    entries.push({address, text: '', label: '', place: profile.positions.place[position], target: ''});
  }
  return entries.sort((a, b) => a.address.length - b.address.length || (a.address < b.address ? -1 : 1));
}

/**
 * @param {number} id
 * @param {import('./profile.js').Listing} listing
 * @param {Map<string, number>} positionAt
 * @param {{series: Series, marks: Uint32Array}} costs
 * @param {Row[]} rows Gains them.
 */
function addInstructions(id, listing, positionAt, {series, marks}, rows) {
  /** @type {Map<string, number>} */
  const rowAt = new Map();
  /** @type {[Row, string][]} */
  const jumps = [];
  let skipped = 0;
  for (const {address, text, label, place, target} of entriesOf(listing, positionAt)) {
    const own = placeWithin(place, id);
    if (own < 0) {
      skipped++;
      continue;
    }
    if (skipped > 0 && rowAt.size > 0) rows.push(heading(`⋯ ${skipped} of the caller's`));
    skipped = 0;
    const position = positionAt.get(address) ?? -1;
    /** @type {Row} */
    const row = {
      text, label, position, line: lineOf(own), gutter: address, from: own === place ? undefined : place,
      value: series.values[position] ?? 0, samples: series.samples[position] ?? 0, marks: marks[position],
    };
    rowAt.set(address, rows.push(row) - 1);
    if (target) jumps.push([row, target]);
  }
  for (const [row, target] of jumps) row.target = rowAt.get(target);
}

/** @param {Row[]} instructions */
function lineCosts(instructions) {
  /** @type {Map<number, Map<number, {value: number, samples: number, inlinedValue: number}>>} */
  const files = new Map();
  for (const {line, value, samples, from} of instructions) {
    if (!line) continue;
    const [file, number] = line.split(':').map(Number);
    const lines = files.get(file) ?? new Map();
    const cost = lines.get(number) ?? {value: 0, samples: 0, inlinedValue: 0};
    cost.value += value;
    cost.samples += samples;
    cost.inlinedValue += from === undefined ? 0 : value;
    files.set(file, lines.set(number, cost));
  }
  return files;
}

/** @param {Row[]} instructions */
function sourceRows(instructions) {
  /** @type {Row[]} */
  const rows = [];
  for (const [file, costs] of lineCosts(instructions)) {
    const {path, note, lines} = profile.files[file];
    rows.push(heading(note ? `${baseName(path)}: ${note}` : path));
    const numbers = [...costs.keys()].sort((a, b) => a - b);
    let shown = 0;
    numbers.forEach((number, at) => {
      const joinsNext = numbers[at + 1] - number <= LONGEST_GAP;
      const first = Math.max(shown + 1, number - CONTEXT_LINES);
      if (shown > 0 && first > shown + 1) rows.push(heading('⋯'));
      shown = joinsNext ? numbers[at + 1] - 1 : number + CONTEXT_LINES;
      for (let line = first; line <= shown; line++) {
        if (!(line in lines) && !costs.has(line)) continue;
        const cost = costs.get(line) ?? {value: 0, samples: 0};
        rows.push({text: lines[line] ?? '', line: costs.has(line) ? `${file}:${line}` : '', gutter: `${line}`,
          ...cost});
      }
    });
  }
  return rows;
}

/**
 * Code that was inlined into the function counts towards the line that called it.
 * @param {number} id
 * @param {Series} series By position.
 * @param {boolean} raw
 */
export function annotate(id, series, raw) {
  const {positions, listings, functions} = profile;
  /** @type {Map<number, {heat: number, positionAt: Map<string, number>}>} */
  const hosts = new Map();
  positions.place.forEach((place, position) => {
    if (placeWithin(place, id) < 0) return;
    const host = hosts.get(positions.listing[position]) ?? {heat: 0, positionAt: new Map()};
    host.heat += series.values[position];
    host.positionAt.set(positions.address[position], position);
    hosts.set(positions.listing[position], host);
  });
  const costs = {series, marks: marksOfPositions(profile.columns.indexOf(series.column), raw)};
  /** @type {Row[]} */
  const instructions = [];
  const notes = new Set();
  for (const [index, {positionAt}] of [...hosts].sort((a, b) => b[1].heat - a[1].heat)) {
    const listing = listings[index];
    const host = functions.name[listing.function];
    instructions.push(heading(listing.function === id ? `${host} in ${functions.module[id]}` : `inlined into ${host}`));
    if (listing.note) notes.add(listing.note);
    addInstructions(id, listing, positionAt, costs, instructions);
  }
  const isBrief = [...hosts.keys()].every((index) => listings[index].isBrief);
  const value = instructions.reduce((all, row) => all + row.value, 0);
  return {instructions, lines: sourceRows(instructions), value, notes: [...notes], isBrief};
}

/**
 * Where an inlined instruction came from: "exp, math.h:12".
 * @param {number} place
 */
export function describeOrigin(place) {
  const {places, functions, files} = profile;
  return inlineChain(place).map((at) => {
    const file = files[places.file[at]];
    return functions.name[places.function[at]] + (file ? `, ${baseName(file.path)}:${places.line[at]}` : '');
  });
}
