// Which colour stands for what. style/base.css gives the colours themselves.

/** How many series or modules have colours of their own. The rest share grey. */
export const SERIES_COLOURS = 7;
const TINTS = 8;
export const OTHER = 'var(--other)';

/** In the order that they stack, which keeps the vector classes together. */
export const CLASSES = ['integer', 'branch', 'scalar-fp', 'vector-128', 'vector-256', 'vector-512', 'other'];

/** The parts of the mix, likewise. Arithmetic has the colour of its class, and a move a paler one. */
export const MIX = ['arithmetic-scalar', 'arithmetic-128', 'arithmetic-256', 'arithmetic-512', 'move-scalar',
  'move-128', 'move-256', 'move-512', 'shuffle', 'other-simd', 'integer', 'branch', 'other'];

/** A thread's states, likewise. */
export const STATES = ['running', 'ready', 'lock', 'io', 'sleep', 'other'];

/** @param {string} state */
export function stateColour(state) {
  return seriesColour([2, 1, 5, 3, 4][STATES.indexOf(state)] ?? -1);
}

/** @param {number} index */
export function seriesColour(index) {
  return index >= 0 && index < SERIES_COLOURS ? `var(--series-${index})` : OTHER;
}

/** @param {string} name A class, or a part of the mix. */
export function classColour(name) {
  const [, use, width] = name.match(/^(arithmetic|move)-(\w+)$/) ?? [];
  if (use) {
    const colour = `var(--class-${width === 'scalar' ? 'scalar-fp' : `vector-${width}`})`;
    return use === 'move' ? `color-mix(in srgb, ${colour} 45%, white)` : colour;
  }
  if (name === 'shuffle') return 'var(--series-5)';
  return CLASSES.includes(name) ? `var(--class-${name})` : OTHER;
}

/**
 * A light colour that takes dark text, for phases and for the flame graph.
 * @param {number} index
 */
export function tint(index) {
  return index >= 0 ? `var(--tint-${index % TINTS})` : 'var(--tint-other)';
}
