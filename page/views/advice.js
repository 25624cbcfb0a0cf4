// What to do next: the findings that concern the most, and what to record to learn more.
import {percent} from '../model/format.js';
import {grouping} from '../model/keys.js';
import {cached, columnNamed, profile} from '../model/profile.js';
import {loopName} from '../model/reports.js';
import {events, rankedBy} from '../model/state.js';
import {everything} from '../model/sums.js';
import {ranked, tableBy} from '../model/table.js';
import {card, link, sourceOf} from '../parts/controls.js';
import {element} from '../parts/dom.js';
import {recordingCommand} from '../parts/recording.js';
import {linkToRow} from '../parts/reports.js';
import {wholeRun} from '../parts/selection.js';

const SHOWN_LOOPS = 3;
const SHOWN_RECORDINGS = 2;
/** With less CPU time than this share of the run's, where it waited matters as much as where it ran. */
const LEAST_BUSY = 0.7;

function verdicts() {
  return [
    ...profile.analyses.map(({name, table}) => ({name, view: 'analyses', verdict: table.verdict})),
    {name: 'roofline', view: 'roofline', verdict: profile.roofline?.table.verdict},
  ].filter(({verdict}) => verdict).map(({name, view, verdict}) => [link({view}, name), `: ${verdict}`]);
}

function loopFindings() {
  const rows = profile.loops?.table.rows.filter(({findings}) => findings.length > 0) ?? [];
  return rows.slice(0, SHOWN_LOOPS).map((row) =>
    [linkToRow(row, loopName(row)), ` (${percent(row['at-stake'] / 100)} at stake): ${row.findings[0].text}`]);
}

const hottest = cached(() => {
  /* Most of wall-clock may be that of idle threads. */
  const column = events().find(({name, hasCode}) => hasCode && name !== 'wall-clock');
  if (!column) return null;
  const {labels, seriesOf} = tableBy(everything, 'function');
  const {values, total} = seriesOf(column);
  const [row] = ranked(values);
  return row === undefined ? null : {column, label: labels[row], share: values[row] / total};
});

function hottestFunction() {
  const found = hottest(null);
  if (!found) return [];
  const {column, label: {place, text}, share} = found;
  const source = {...sourceOf(profile.places.function[place ?? -1]), ...rankedBy('source', column)};
  return [['Start with ', link(source, text), `, which has ${percent(share)} of ${column.name}.`]];
}

/** Each is a purpose and a command, the most pressing first. */
function recordings() {
  const has = (/** @type {string} */ method) => profile.columns.some((column) => column.method === method);
  if (!events().some(({hasCode}) => hasCode)) return [['To see which code causes the events', 'record -g']];
  const clock = columnNamed('cpu-clock');
  const ranks = new Set(profile.runs.map(({rank}) => rank)).size;
  const waits = clock?.measured && !has('exact') && !columnNamed('wall-clock') &&
    wholeRun(profile.columns.indexOf(clock)).value < LEAST_BUSY * ranks * profile.duration;
  const isParallel = ranks > 1 || grouping('thread').labels.filter(({value}) => value).length > 1;
  /** @type {[unknown, string, string][]} */
  const choices = [
    [waits, 'For much of the run nothing was sampled. To see where it waits', 'record --wall -g'],
    [isParallel && !columnNamed('wait'), 'If it uses MPI or OpenMP, to see who waits for whom',
      'record --analysis parallel'],
    [!profile.hasStacks && !has('exact'), 'To see who calls the hot functions', 'record -g'],
    [!has('exact'), "To count the loops' trips and calls", 'record --exact --multi-run'],
    [!has('simulated'), 'To see whether memory or arithmetic limits the loops', 'roofline'],
  ];
  return choices.filter(([applies]) => applies).map(([, purpose, words]) => [purpose, words]);
}

/** @param {boolean} isFiltered */
export function advice(isFiltered) {
  /* Every simulated result has verdicts, and they say less about what to change than a loop's findings. */
  const found = columnNamed('l1-misses')?.method === 'simulated' ? [...loopFindings(), ...verdicts()] :
    [...verdicts(), ...loopFindings()];
  const steps = found.length > 0 ? found : hottestFunction();
  const section = card(`What to do next${isFiltered ? ', for the whole run' : ''}`,
    element('ol.findings', {}, steps.map((step) => element('li', {}, step))),
    recordings().slice(0, SHOWN_RECORDINGS).map(([purpose, words]) =>
      element('p.dim.remark.recording', {}, `${purpose}: `, recordingCommand(words))));
  if (loopFindings().length > 0) section.firstElementChild?.append(link({view: 'loops'}, 'All loops'));
  return section;
}
