// The profile that src/render/page.c put in the page. src/analysis/page/page_data.h explains its tables. A table is an
// object with an array for each field, and -1 stands for "none" wherever an index is expected.

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} unit
 * @property {string} method
 * @property {number} coverage
 * @property {boolean} measured
 * @property {boolean} hasCode Whether it can be split by function, line, instruction or phase.
 * @property {boolean} minor Hidden until it is asked for.
 * @property {number} amount Which of a Work's amounts adds to it, or -1.
 * @property {number} period
 * @property {number} frequency
 * @property {boolean} underTranslator
 * @property {'none' | 'next' | 'window'} skid
 * @property {number} precise The share of its samples that have no skid.
 * @property {string[][]} about Pairs of a heading and a paragraph.
 * @property {string} [formula]
 * @property {Step[]} [steps]
 */

/**
 * One node of a formula. Its operands are earlier steps.
 * @typedef {{kind: string, left: number, right: number, condition: number, column: number, number: number}} Step
 */

/**
 * @typedef {object} Run
 * @property {string} result
 * @property {string} command
 * @property {string} host
 * @property {string} kernel
 * @property {string} cpu
 * @property {string} version
 * @property {number} rank
 * @property {number} started Milliseconds since 1970.
 * @property {number} nativeDuration Of the second run of --multi-run, which times exact counts; or else 0.
 * @property {number} status
 * @property {boolean} complete
 * @property {number[]} unmeasured The columns that it lacks.
 */

/**
 * A run of machine code. `address` and the arrays after it have an item for each instruction.
 * @typedef {object} Listing
 * @property {number} function
 * @property {string} note Why it has no instructions, or ''.
 * @property {boolean} isBrief It has no lines, since it is the system's and hardly ran.
 * @property {string[]} address
 * @property {string[]} text
 * @property {string[]} label
 * @property {number[]} place
 * @property {number[]} target
 */

/** @typedef {{name: string, unit: string, method: string, isLevel: boolean, values: (number | null)[]}} Track */
/** @typedef {{table: string, field: string, start: number, count: number, isReal: boolean}} BulkField */
/**
 * @typedef {object} Phase
 * @property {number} number
 * @property {string} label
 * @property {number | null} occurrences
 * @property {number | null} seconds
 * @property {{name: string, unit: string, value: number | null}[]} counters The OS counters, over the whole run.
 */
/** @typedef {{isDecoded: boolean, labels: Record<string, string>, amounts: number[]}} Work */
/** @typedef {{name: string, isKind: boolean}} KeyInfo `isKind` says that it sorts instructions into kinds. */

/** @typedef {Record<string, any>} ReportRow Its members are those of --format json. */
/**
 * @typedef {{method: string, unit: string, total?: number | null, formula?: string, description?: string,
 *   'before-runs'?: number}} ReportColumn
 */

/**
 * A table that the engine worked out for the whole run: see ct_page_write_table.
 * @typedef {object} Report
 * @property {{columns: Record<string, ReportColumn>, rows: ReportRow[], notes: string[], verdict?: string}} table
 * @property {number} rowCount Before the page's limit.
 * @property {string[]} keys Those that text shows, as `shown` are the columns.
 * @property {string[]} shown
 */

/** @typedef {Report & {name: string}} NamedReport */

/**
 * Rates are in GFLOP/s and GB/s, and the pairs are the ends of the axes.
 * @typedef {object} RooflineChart
 * @property {{name: string, rate: number, isBandwidth: boolean}[]} ceilings
 * @property {number} peak
 * @property {number[]} intensities
 * @property {number[]} gflops
 * @property {string} threads
 * @property {string} reservation
 * @property {{row: number, intensity: number, gflops: number, share: number, boundIntensity: number,
 *   boundGflops: number}[]} points The last two are on the point's ceiling.
 */

/** @typedef {{title: string[], selection: string, sortedBy: string, reports: Report[]}} Comparison */

/**
 * @typedef {object} Profile
 * @property {Comparison} [comparison] The page of `clocktick diff` has this, and nothing else.
 * @property {string} inputs What names the same results to any view.
 * @property {string} arguments The same with the metrics, for `clocktick report`.
 * @property {Run[]} runs
 * @property {string[]} notes
 * @property {Report} [loops]
 * @property {Report & {chart: RooflineChart}} [roofline]
 * @property {string} [whyNoRoofline] Unless that is only because it was not recorded.
 * @property {(NamedReport & {argument: string, sections: (NamedReport & {title: string})[]})[]} analyses
 * @property {Column[]} columns
 * @property {KeyInfo[]} instructionKeys
 * @property {KeyInfo[]} contextKeys
 * @property {boolean} hasStacks
 * @property {number} cutShort The function that stands above a stack that was cut short.
 * @property {number} duration Nanoseconds, like all times.
 * @property {number} slice
 * @property {number} sliceCount
 * @property {Phase[]} phases
 * @property {Track[]} tracks
 * @property {Record<string, string | null>[]} contexts Each one's thread, CPU, rank and so on.
 * @property {{path: string, note: string, lines: Record<number, string>}[]} files
 * @property {Work[]} works
 * @property {Listing[]} listings
 * @property {{name: string[], module: string[]}} functions
 * @property {Record<'function' | 'file' | 'line' | 'caller', number[]>} places
 * @property {Record<'listing' | 'place' | 'work', number[]> & {address: string[]}} positions
 * @property {Record<'position' | 'weight' | 'marks' | 'leaves' | 'via', number[]>} shares
 * @property {Record<'column' | 'isBlock' | 'isOfRegion' | 'first' | 'count' | 'rawFirst' | 'rawCount' | 'replicate' |
 *   'doubt', number[]>} landings
 * @property {Record<'parent' | 'function' | 'inlined' | 'inferred', Int32Array>} frames
 * @property {Record<'landing' | 'frame' | 'firstFact', Int32Array>} traces
 * @property {Record<'phase' | 'isEstimate', number[]>} stretches
 * @property {Record<'stretch' | 'slice' | 'share', number[]>} portions
 * @property {Record<'stretch' | 'context' | 'samples', Int32Array> & {value: Float64Array}} facts
 */

/** Empty until loadProfile has finished. */
export const profile = /** @type {Profile} */ ({});

/** @param {number[] | Int32Array} changes Each value less the one before, which compresses better. */
function accumulate(changes) {
  for (let i = 1; i < changes.length; i++) changes[i] += changes[i - 1];
}

/**
 * Puts 32-bit words together from four runs of bytes, the lowest first.
 * @param {Uint8Array} bytes
 * @param {number} count
 * @param {Int32Array} words
 * @param {number} step From one word to the next.
 */
function joinBytes(bytes, count, words, step) {
  for (let i = 0; i < count; i++) {
    words[i * step] = bytes[i] | bytes[count + i] << 8 | bytes[2 * count + i] << 16 | bytes[3 * count + i] << 24;
  }
}

/**
 * A field as write_bulk in src/render/page_tables.c left it.
 * @param {Uint8Array} bulk
 * @param {BulkField} field
 */
function readField(bulk, {start, count, isReal}) {
  const step = isReal ? 2 : 1;
  const words = new Int32Array(count * step);
  for (let word = 0; word < step; word++) {
    joinBytes(bulk.subarray(start + 4 * word * count), count, words.subarray(word), step);
  }
  return isReal ? new Float64Array(words.buffer) : words;
}

/** @param {string} base64 */
function decode(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/**
 * Spells out control characters as ct_text_printable does, which the JSON of a table has not been through.
 * @param {any} value
 * @returns {any}
 */
function printable(value) {
  if (typeof value === 'string') {
    return value.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
      const code = character.charCodeAt(0).toString(16);
      return code.length > 2 ? `\\u${code.padStart(4, '0')}` : `\\x${code.padStart(2, '0')}`;
    });
  }
  if (Array.isArray(value)) return value.map(printable);
  return value instanceof Object ? Object.fromEntries(Object.entries(value).map(printable)) : value;
}

/** @param {string} base64 */
export async function loadProfile(base64) {
  const unpacked = new Response(decode(base64)).body?.pipeThrough(new DecompressionStream('gzip'));
  const bytes = new Uint8Array(await new Response(unpacked).arrayBuffer());
  const end = bytes.indexOf(0);
  const parts = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  for (const name of ['comparison', 'loops', 'roofline', 'analyses']) parts[name] = printable(parts[name]);
  if (parts.comparison) return void Object.assign(profile, parts);
  for (const field of parts.bulk) {
    parts[field.table] = {...parts[field.table], [field.field]: readField(bytes.subarray(end + 1), field)};
  }
  const {traces, frames, landings, shares, portions} = Object.assign(profile, /** @type {Profile} */ (parts));
  [
    traces.landing, traces.frame, traces.firstFact, frames.parent, landings.first, landings.rawFirst, shares.position,
    portions.stretch,
  ].forEach(accumulate);
}

/** @param {string} name */
export function columnNamed(name) {
  return profile.columns.find((column) => column.name === name);
}

/**
 * A place and the places that it was inlined at, innermost first.
 * @param {number} place
 */
export function inlineChain(place) {
  const chain = [];
  for (let at = place; at >= 0; at = profile.places.caller[at]) chain.push(at);
  return chain;
}

/**
 * Computes a value for each key once.
 * @template K, V
 * @param {(key: K) => V} compute
 * @returns {(key: K) => V}
 */
export function cached(compute) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key);
  };
}

/** Whether the time axis is that of a run under the translator, which is slower than the program alone. */
export function isCountedRun() {
  return profile.columns.some(({method}) => method === 'exact');
}
