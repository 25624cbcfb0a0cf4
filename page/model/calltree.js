// The call tree, from the top down or inverted.
import {cached, profile} from './profile.js';
import {sharesOfLandings, sum, total} from './sums.js';

/**
 * A box of the flame graph. Its children are worked out when it is wide enough to show them.
 * @typedef {object} Branch
 * @property {number} function -1 at the root.
 * @property {number} value
 * @property {number} samples
 * @property {boolean} inlined
 * @property {boolean} inferred
 * @property {() => Branch[]} children Largest first.
 */

const ROOT = 0;
const INLINED = 1;
const INFERRED = 2;

/** Every call path, by function. A node comes after its parent. It does not depend on the selection. */
const paths = cached((/** @type {boolean} */ raw) => {
  const {frames, traces, shares, positions, places, functions} = profile;
  const parents = [-1];
  const names = [-1];
  const flags = [0];
  const known = new Map();
  /* Most samples under a frame are in one function, and this spares them the search. */
  const latestChild = [ROOT];

  /** @type {(parent: number, name: number, flag: number) => number} */
  const child = (parent, name, flag) => {
    const identity = parent * functions.name.length + name;
    let node = names[latestChild[parent]] === name ? latestChild[parent] : known.get(identity);
    if (node === undefined) {
      node = parents.push(parent) - 1;
      names.push(name);
      flags.push(0);
      latestChild.push(ROOT);
      known.set(identity, node);
    }
    flags[node] |= flag;
    latestChild[parent] = node;
    return node;
  };

  /** @type {(node: number, place: number) => number} */
  const descend = (node, place) => (places.caller[place] < 0 ? child(node, places.function[place], 0) :
    child(descend(node, places.caller[place]), places.function[place], INLINED));

  const frameNodes = new Int32Array(frames.parent.length);
  frames.parent.forEach((parent, frame) => {
    const flag = (frames.inlined[frame] ? INLINED : 0) | (frames.inferred[frame] ? INFERRED : 0);
    frameNodes[frame] = child(frameNodes[parent] ?? ROOT, frames.function[frame], flag);
  });

  /** @param {number} frame Gives the frame that called it, passing over what was inlined. */
  function caller(frame) {
    while (frames.inlined[frame]) frame = frames.parent[frame];
    return frames.function[frame] === profile.cutShort ? frame : frames.parent[frame];
  }

  const {first, count} = sharesOfLandings(raw);
  const firstPoint = new Int32Array(traces.frame.length);
  /** @type {number[]} */
  const points = [];
  traces.frame.forEach((frame, trace) => {
    const landing = traces.landing[trace];
    firstPoint[trace] = points.length;
    for (let share = first[landing]; share < first[landing] + count[landing]; share++) {
      const above = frameNodes[shares.leaves[share] ? caller(frame) : frame] ?? ROOT;
      const entered = shares.via[share] < 0 ? above : descend(above, shares.via[share]);
      points.push(descend(entered, positions.place[shares.position[share]]));
    }
  });

  const firstChild = new Int32Array(parents.length);
  const sibling = new Int32Array(parents.length);
  for (let node = 1; node < parents.length; node++) {
    sibling[node] = firstChild[parents[node]];
    firstChild[parents[node]] = node;
  }
  const rows = {point: Int32Array.from(points), firstPoint, count: parents.length};
  return {parents, names, flags, firstChild, sibling, rows};
});

/** @typedef {ReturnType<typeof paths>} Paths */

/** @param {Branch[]} branches */
function largestFirst(branches) {
  return branches.sort((a, b) => b.value - a.value);
}

/**
 * @param {number} name
 * @param {number} flags
 * @param {{value: number, samples: number}} size
 * @param {() => Branch[]} findChildren
 * @returns {Branch}
 */
function branch(name, flags, {value, samples}, findChildren) {
  /** @type {Branch[] | undefined} */
  let children;
  return {
    function: name, value, samples, inlined: (flags & INLINED) > 0, inferred: (flags & INFERRED) > 0,
    children: () => (children = children ?? largestFirst(findChildren())),
  };
}

/**
 * @param {Paths} tree
 * @param {import('./sums.js').Sums} self
 */
function topDown({parents, names, flags, firstChild, sibling}, self) {
  const [values, samples] = [self.values.slice(), self.samples.slice()];
  for (let node = parents.length - 1; node > ROOT; node--) {
    values[parents[node]] += values[node];
    samples[parents[node]] += samples[node];
  }
  /** @type {(node: number) => Branch} */
  const branchAt = (node) => branch(names[node], flags[node], {value: values[node], samples: samples[node]}, () => {
    const children = [];
    for (let next = firstChild[node]; next; next = sibling[next]) if (values[next] > 0) children.push(branchAt(next));
    return children;
  });
  return branchAt(ROOT);
}

/**
 * @param {Paths} tree
 * @param {import('./sums.js').Sums} self
 */
function bottomUp({parents, names, flags}, self) {
  /** @type {(leaves: number[], reached: number[]) => Branch[]} Each leaf's path has been followed up to a node. */
  const split = (leaves, reached) => {
    /** @type {Map<number, {value: number, samples: number, flags: number, leaves: number[], next: number[]}>} */
    const groups = new Map();
    reached.forEach((node, at) => {
      if (node === ROOT) return;
      let group = groups.get(names[node]);
      if (!group) groups.set(names[node], group = {value: 0, samples: 0, flags: 0, leaves: [], next: []});
      group.value += self.values[leaves[at]];
      group.samples += self.samples[leaves[at]];
      group.flags |= flags[node];
      group.leaves.push(leaves[at]);
      group.next.push(parents[node]);
    });
    return [...groups].map(([name, group]) => branch(name, group.flags, group, () => split(group.leaves, group.next)));
  };
  /** @type {number[]} */
  const leaves = [];
  self.values.forEach((value, node) => value > 0 && leaves.push(node));
  return branch(-1, 0, {value: total(self.values), samples: total(self.samples)}, () => split(leaves, leaves));
}

/**
 * @param {number} column
 * @param {import('./sums.js').Selection} selection
 * @param {boolean} inverted
 */
export function callTree(column, selection, inverted) {
  const tree = paths(selection.raw);
  const self = sum(column, selection, tree.rows);

  /**
   * The sum of all that ran in or under the functions that match, each sample once.
   * @param {boolean[]} matches
   */
  function under(matches) {
    const inside = new Uint8Array(tree.parents.length);
    let value = 0;
    for (let node = ROOT + 1; node < inside.length; node++) {
      inside[node] = inside[tree.parents[node]] || Number(matches[tree.names[node]]);
      value += inside[node] * self.values[node];
    }
    return value;
  }
  return {root: (inverted ? bottomUp : topDown)(tree, self), under};
}
