// The arrows beside the assembly. Short jumps take the lanes nearest the code, so loops nest.
import {drawing} from './dom.js';
import {ROW_HEIGHT} from './scroller.js';

const LANES = 6;
const LANE_WIDTH = 7;
const WIDTH = (LANES + 2) * LANE_WIDTH;
/** A longer jump is drawn only while one of its ends is selected. */
const LONGEST = 300;

/** @typedef {{from: number, to: number, lane: number}} Jump A lane of LANES means that there was no room. */

/**
 * @param {{target?: number}[]} rows
 * @returns {Jump[]}
 */
export function layJumps(rows) {
  const jumps = rows.flatMap(({target}, from) => (target === undefined ? [] : [{from, to: target, lane: LANES}]));
  const length = (/** @type {Jump} */ jump) => Math.abs(jump.to - jump.from);
  const taken = new Uint8Array(rows.length);
  for (const jump of jumps.sort((a, b) => length(a) - length(b)).filter((each) => length(each) <= LONGEST)) {
    const passed = taken.subarray(Math.min(jump.from, jump.to), Math.max(jump.from, jump.to) + 1);
    const busy = passed.reduce((all, lanes) => all | lanes, 0);
    jump.lane = 0;
    while (jump.lane < LANES && busy & (1 << jump.lane)) jump.lane++;
    if (jump.lane < LANES) passed.forEach((_, row) => (passed[row] |= 1 << jump.lane));
  }
  return jumps;
}

/**
 * @param {Jump[]} jumps
 * @param {number} first The rows to draw beside.
 * @param {number} end
 * @param {number} selected
 */
export function drawJumps(jumps, first, end, selected) {
  const y = (/** @type {number} */ row) => (Math.min(Math.max(row, first - 1), end) - first + 0.5) * ROW_HEIGHT;
  const arrows = jumps.flatMap(({from, to, lane}) => {
    const isSelected = from === selected || to === selected;
    if (Math.max(from, to) < first || Math.min(from, to) >= end || (lane === LANES && !isSelected)) return [];
    const x = WIDTH - (lane + 1.5) * LANE_WIDTH;
    return [drawing('path', {
      class: isSelected ? 'selected' : to <= from ? 'backward' : 'forward',
      d: `M${WIDTH} ${y(from) + 0.5}H${x}V${y(to) + 0.5}H${WIDTH}m-4 -3l4 3l-4 3`,
    })];
  });
  return drawing('svg', {class: 'arrows', width: WIDTH + 1, height: (end - first) * ROW_HEIGHT, 'aria-hidden': 'true'},
    arrows);
}
