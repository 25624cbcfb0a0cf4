// Which colour stands for what. style/base.css gives the colours themselves.

/** How many series or modules have colours of their own. The rest share grey. */
export const SERIES_COLOURS = 7;
const TINTS = 8;
export const OTHER = 'var(--other)';

/** In the order that they stack, which keeps the vector classes together. */
export const CLASSES = ['integer', 'branch', 'scalar-fp', 'vector-128', 'vector-256', 'vector-512', 'other'];

/** @param {number} index */
export function seriesColour(index) {
  return index >= 0 && index < SERIES_COLOURS ? `var(--series-${index})` : OTHER;
}

/** @param {string} name */
export function classColour(name) {
  return CLASSES.includes(name) ? `var(--class-${name})` : OTHER;
}

/**
 * A light colour that takes dark text, for phases and for the flame graph.
 * @param {number} index
 */
export function tint(index) {
  return index >= 0 ? `var(--tint-${index % TINTS})` : 'var(--tint-other)';
}
