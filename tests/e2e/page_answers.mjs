// Answers queries with the page's own engine: node page_answers.mjs PACKED_PROFILE <QUERIES.json
import {readFileSync} from 'node:fs';

import {callTree} from '../../page/model/calltree.js';
import {keys} from '../../page/model/keys.js';
import {loadProfile, profile} from '../../page/model/profile.js';
import {spreadOverRanks} from '../../page/model/ranks.js';
import {tableBy} from '../../page/model/table.js';

/** @typedef {import('../../page/model/sums.js').Selection} Selection */

/**
 * The rows, with their members named as in report's JSON.
 * @param {Selection} selection
 * @param {string} key
 */
function table(selection, key) {
  const {labels, seriesOf} = tableBy(selection, key);
  const rows = labels.map(({value}) => ({label: value}));
  if (key === 'function' || key === 'address') labels.forEach(({detail}, row) => (rows[row].label += ` ${detail}`));
  for (const column of profile.columns) {
    const series = seriesOf(column);
    const spread = spreadOverRanks(column, selection, key);
    rows.forEach((row, at) => {
      row[column.name] = series.values[at];
      if (column.steps || column.method === 'simulated') {
        row[`${column.name}:few-samples`] = series.isShaky(at) && !Number.isNaN(series.values[at]);
      }
      for (const member of spread ? ['min', 'mean', 'max', 'imbalance'] : []) {
        row[`${column.name}:${member}`] = spread[member][at];
      }
    });
  }
  return rows;
}

/**
 * A row for each call path below the branch, with the first column.
 * @param {import('../../page/model/calltree.js').Branch} branch
 * @param {string[]} above
 * @returns {object[]}
 */
function paths(branch, above) {
  return branch.children().flatMap((child) => {
    const path = [...above, profile.functions.name[child.function]];
    return [{label: path.join(';'), [profile.columns[0].name]: child.value}, ...paths(child, path)];
  });
}

await loadProfile(readFileSync(process.argv[2], 'utf8'));
const answers = JSON.parse(readFileSync(0, 'utf8')).map(({by, ...selection}) =>
  (by === 'path' ? paths(callTree(0, selection, false).root, []) : table(selection, by)));
process.stdout.write(JSON.stringify({keys: [...keys().keys()], answers}));
