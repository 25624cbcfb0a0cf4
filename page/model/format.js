// Numbers and names as the terminal shows them.

export const MISSING = '–';

/** @param {number} value */
export function scientific(value) {
  return Number.isFinite(value) ? value.toExponential(2).replace('e+', 'e') : MISSING;
}

/**
 * Whole numbers in full, and fractions to at least three significant digits.
 * @param {number} value
 */
function digits(value, alwaysThree = false) {
  const size = Math.abs(value);
  if (Number.isInteger(value) && !alwaysThree) return value.toFixed(0);
  if (size < 0.1) return value.toFixed(2 - Math.floor(Math.log10(size)));
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

/** @param {number} value */
function needsExponent(value) {
  return !(Math.abs(value) < 1e21) || (value !== 0 && Math.abs(value) < 1e-6);
}

/** @param {number} value */
export function grouped(value) {
  if (needsExponent(value)) return scientific(value);
  return digits(value).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

/**
 * As in 13.0G, or for nanoseconds 340 ms.
 * @param {number} value
 */
export function count(value, unit = '') {
  if (needsExponent(value)) return scientific(value);
  if (value === 0) return '0';
  const isTime = unit === 'ns';
  const suffixes = isTime ? [' ns', ' µs', ' ms', ' s'] : ['', 'k', 'M', 'G', 'T', 'P', 'E', 'Z'];
  let scale = 0;
  for (; scale + 1 < suffixes.length && Math.abs(value) >= 999.5; scale++) value /= 1000;
  return digits(value, scale > 0 && !isTime) + suffixes[scale];
}

/**
 * A count followed by its unit, where that says something.
 * @param {number} value
 * @param {string} unit
 */
export function quantity(value, unit) {
  const text = count(value, unit);
  if (['', 'ns', 'events'].includes(unit) || !Number.isFinite(value)) return text;
  return unit.startsWith('bytes') ? text.replace(/[A-Zk]?$/, (prefix) => ` ${prefix}B${unit.slice('bytes'.length)}`) :
    `${text} ${unit}`;
}

/** @param {string} name A column's. */
export function countsWaiting(name) {
  return ['wall-clock', 'useful', 'wait', 'wait-caused'].includes(name);
}

/**
 * Time a second is a number of CPUs or, where it counts waiting too, of threads.
 * @param {number} perSecond
 * @param {{name: string, unit: string}} column
 */
export function rate(perSecond, {name, unit}) {
  if (Number.isNaN(perSecond)) return MISSING;
  if (unit !== 'ns') return `${quantity(perSecond, unit)}/s`;
  const noun = countsWaiting(name) ? 'thread' : 'CPU';
  return `${Number((perSecond / 1e9).toFixed(2))} ${noun}${perSecond > 1.005e9 ? 's' : ''}`;
}

/** @param {number} share From 0 to 1. */
export function percent(share) {
  if (!Number.isFinite(share)) return MISSING;
  return share > 0 && share < 0.0005 ? '<0.1%' : `${(100 * share).toFixed(1)}%`;
}

/**
 * With no more digits than it needs: "0.25".
 * @param {number} nanoseconds
 */
export function seconds(nanoseconds) {
  return String(Number((nanoseconds / 1e9).toFixed(6)));
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export function plural(amount, noun) {
  return `${grouped(amount)} ${noun}${amount === 1 ? '' : 's'}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** @param {string} text */
export function shellWord(text) {
  return /^[\w+=./:,@%-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
