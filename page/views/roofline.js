// The hot loops under the machine's ceilings. A dot leads to its loop's source.
import {count, percent} from '../model/format.js';
import {profile} from '../model/profile.js';
import {loopName, loopsInSelection} from '../model/reports.js';
import {currentSelection, linkTo} from '../model/state.js';
import {tint} from '../parts/colours.js';
import {swatch} from '../parts/controls.js';
import {drawing, element} from '../parts/dom.js';
import {hideTooltip, showTooltip} from '../parts/popups.js';
import {notRecorded} from '../parts/recording.js';
import {
  labelText, linkToRow, numberCell, numberHeading, reportButtons, reportEnding, sourceOfRow, wholeRunNote,
} from '../parts/reports.js';
import {chartButtons} from '../parts/saving.js';

/** @typedef {import('../model/profile.js').RooflineChart} Chart */
/** @typedef {import('../model/profile.js').ReportRow} ReportRow */
/** @typedef {(intensity: number, gflops: number) => number[]} Projection */

const [WIDTH, HEIGHT] = [920, 400];
const [LEFT, RIGHT, TOP, BOTTOM] = [52, WIDTH - 20, 26, HEIGHT - 42];
const BOUNDS = ['compute', 'l1', 'l2', 'llc', 'memory'];
/** Ceilings whose ratio is less share one line and one label. */
const NEAR = 1.15;

/**
 * @param {Chart} chart
 * @returns {Projection}
 */
function projection({intensities, gflops}) {
  /** @type {(value: number, ends: number[]) => number} */
  const along = (value, [low, high]) => Math.log(value / low) / Math.log(high / low);
  return (x, y) => [LEFT + along(x, intensities) * (RIGHT - LEFT), BOTTOM - along(y, gflops) * (BOTTOM - TOP)];
}

/**
 * @param {string} kind
 * @param {number[]} from
 * @param {number[]} to
 */
function line(kind, from, to) {
  return drawing('path', {class: kind, d: `M${from.join(' ')}L${to.join(' ')}`});
}

/** @param {number[]} ends */
function ticks([low, high]) {
  const digits = high / low > 3000 ? [1] : [1, 2, 5];
  const values = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
    values.push(...digits.map((digit) => Number(`${digit}e${power}`)));
  }
  return values.filter((value) => value >= low && value <= high);
}

/**
 * @param {Chart} chart
 * @param {Projection} at
 */
function axes({intensities, gflops, threads}, at) {
  return [
    ...ticks(intensities).flatMap((value) => {
      const [x] = at(value, 1);
      return [line('grid', [x, TOP], [x, BOTTOM]),
        drawing('text', {x, y: BOTTOM + 16, 'text-anchor': 'middle'}, `${value}`)];
    }),
    ...ticks(gflops).flatMap((value) => {
      const [, y] = at(1, value);
      return [line('grid', [LEFT, y], [RIGHT, y]),
        drawing('text', {x: LEFT - 6, y: y + 4, 'text-anchor': 'end'}, `${value}`)];
    }),
    line('axis', [LEFT, TOP], [LEFT, BOTTOM]), line('axis', [LEFT, BOTTOM], [RIGHT, BOTTOM]),
    drawing('text', {x: (LEFT + RIGHT) / 2, y: HEIGHT - 6, 'text-anchor': 'middle'}, 'FLOPs per byte'),
    drawing('text', {x: 0, y: 12}, `GFLOP/s ${threads}`),
  ];
}

/**
 * @param {Chart} chart
 * @param {Projection} at
 */
function roofs({ceilings, peak, intensities: [left, right], gflops: [bottom]}, at) {
  const fastest = Math.max(...ceilings.filter(({isBandwidth}) => isBandwidth).map(({rate}) => rate));
  /** @type {Chart['ceilings'][]} */
  const groups = [];
  for (const ceiling of ceilings) {
    const group = groups.find(([{isBandwidth, rate}]) =>
      isBandwidth === ceiling.isBandwidth && Math.abs(Math.log(rate / ceiling.rate)) < Math.log(NEAR));
    if (group) group.push(ceiling);
    else groups.push([ceiling]);
  }
  return groups.flatMap((group) => {
    const [{rate, isBandwidth}] = group;
    const names = group.map((each) =>
      `${each.name.replace(/^l.+/, (level) => level.toUpperCase())} ${count(each.rate)}`);
    const label = `${names.join(', ')} ${isBandwidth ? 'GB/s' : 'GFLOP/s'}`;
    const isOuter = group.some((each) => (isBandwidth ? each.name === 'memory' : each.rate === peak));
    const kind = isOuter ? 'roof outer' : 'roof';
    if (!isBandwidth) {
      const end = at(right, rate);
      return rate < bottom ? [] : [line(kind, at(Math.min(Math.max(left, rate / fastest), right), rate), end),
        drawing('text', {x: end[0] - 18, y: end[1] - 5, 'text-anchor': 'end'}, label)];
    }
    const [first, last] = [Math.max(left, bottom / rate), Math.min(right, peak / rate)];
    const [from, to] = [at(first, first * rate), at(last, last * rate)];
    const angle = Math.atan2(to[1] - from[1], to[0] - from[0]) * 180 / Math.PI;
    return first >= last ? [] : [line(kind, from, to),
      drawing('text', {x: 16, y: -4, transform: `translate(${from.join(' ')}) rotate(${angle})`}, label)];
  });
}

/**
 * @param {Chart['points'][number]} point
 * @param {ReportRow} row
 * @param {Projection} at
 */
function dot({intensity, gflops, share, boundIntensity, boundGflops}, row, at) {
  const [cx, cy] = at(intensity, gflops);
  const [corner, roof] = [at(boundIntensity, gflops), at(boundIntensity, boundGflops)];
  const style = {fill: tint(BOUNDS.indexOf(row.bound))};
  const changes = sourceOfRow(row);
  const figures = `${percent(share)} of the time, ${count(gflops)} GFLOP/s, ` +
    `${count(row['percent-of-bound'] ?? NaN)}% of ${row.ceiling}`;
  return drawing('a', {
    class: 'dot', href: changes ? linkTo(changes) : undefined, 'aria-label': `${loopName(row)}: ${figures}`,
    pointermove: (event) => showTooltip(event, element('h4', {}, loopName(row)), element('p', {}, figures)),
    pointerleave: hideTooltip,
  }, line('link', [cx, cy], corner), line('link', corner, roof),
  drawing('circle', {cx: roof[0], cy: roof[1], r: 3, style}),
  drawing('circle', {cx, cy, r: 6 + 10 * Math.sqrt(share), style}),
  drawing('text', {x: cx, y: cy + 4, 'text-anchor': 'middle'}, labelText(row.point)));
}

/** @param {ReportRow} row */
function legendEntry(row) {
  return element('span', {}, swatch(tint(BOUNDS.indexOf(row.bound))),
    `${row.point} ${row.loop ?? row.function}: ${row.bound}`);
}

export function roofline() {
  const report = profile.roofline;
  if (!report) {
    return [notRecorded(profile.whyNoRoofline || 'A roofline needs exact counts, simulated traffic and a native time.',
      'roofline')];
  }
  const {chart, shown, table} = report;
  const selected = loopsInSelection(currentSelection());
  const rows = table.rows.filter((row) => selected?.amountOf(row) !== 0);
  const points = chart.points.filter(({row}) => rows.includes(table.rows[row]));
  const at = projection(chart);
  return [
    wholeRunNote('roofline', [], ', for the loops that ran in the selection'),
    table.verdict && element('p.card.verdict', {}, table.verdict),
    element('div.card', {}, chartButtons('roofline', 'Roofline of the whole run'),
      drawing('svg', {id: 'roofline', class: 'roofline', viewBox: `0 0 ${WIDTH} ${HEIGHT}`}, axes(chart, at),
        roofs(chart, at), points.map((point) => dot(point, table.rows[point.row], at))),
      element('div.legend', {}, points.map((point) => legendEntry(table.rows[point.row]))),
      element('p.dim.remark', {}, "A dot stands at a loop's FLOPs per byte of memory traffic. With next to " +
        'none, it stands at the bytes of the cache that bounds it, or else at the right edge. A dotted line leads to ' +
        `its bound. ${chart.reservation}`)),
    element('div.card.flush', {}, element('table.report', {id: 'bounds'},
      element('thead', {}, element('tr', {}, element('th', {scope: 'col'}, 'loop', reportButtons('bounds', () => rows)),
        element('th', {scope: 'col'}, 'bound'), shown.map((name) => numberHeading(report, name)))),
      element('tbody', {}, rows.map((row) => element('tr.numbers', {},
        element('td.name', {},
          element('div.line', {}, element('b.point', {}, row.point), linkToRow(row, loopName(row)))),
        element('td.label', {}, labelText(row.bound)), shown.map((name) => numberCell(report, row, name))))))),
    ...reportEnding(report, 'roofline'),
  ];
}
