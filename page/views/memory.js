// The simulated misses and traffic, by array and by line.
import {usefulKeys} from '../model/keys.js';
import {profile} from '../model/profile.js';
import {choice, currentSelection, rankedBy} from '../model/state.js';
import {ranked, tableBy} from '../model/table.js';
import {cell} from '../parts/cells.js';
import {card, dropdown, emptyState, inTerminal, link} from '../parts/controls.js';
import {element} from '../parts/dom.js';
import {notRecorded} from '../parts/recording.js';
import {tableButtons} from '../parts/saving.js';
import {rowLink} from './hotspots.js';

/** @typedef {import('../model/profile.js').Column} Column */

const TOP_ROWS = 12;

/**
 * @param {string} title
 * @param {string} key
 * @param {Column[]} columns
 * @param {Column} ranking
 */
function missesBy(title, key, columns, ranking) {
  const {labels, seriesOf} = tableBy(currentSelection(), key);
  const shown = columns.map(seriesOf);
  const rows = ranked(seriesOf(ranking).values);
  const section = card(title, element('table.report', {id: `misses-${key}`},
    element('thead', {}, element('tr', {}, element('th', {scope: 'col'}, key),
      columns.map((column) => element(column === ranking ? 'th.number.as-bar' : 'th.number', {scope: 'col'},
        column.name)))),
    element('tbody', {}, rows.slice(0, TOP_ROWS).map((row) => element('tr', {},
      element('td.name', {}, element('div.line', {}, rowLink(key, labels[row], ranking),
        labels[row].detail && element('code.aside', {title: labels[row].detail}, labels[row].detail))),
      shown.map((series) => cell(series, row, series.column === ranking ? 'bar' : 'count')))))),
  rows.length === 0 && emptyState('Nothing was measured in this selection.'));
  section.firstElementChild?.append(element('span.dim', {}, 'simulated'),
    link({...rankedBy('hotspots', ranking), by: key}, 'Table'),
    tableButtons(`misses-${key}`, () => [[key, ...columns.map(({name}) => name)],
      ...rows.map((row) => [labels[row].text, ...shown.map(({values}) => values[row])])]));
  return section;
}

export function memory() {
  const columns = profile.columns.filter(({method, name}) => method === 'simulated' && !name.includes('conflict'));
  if (columns.length === 0) return [notRecorded('This result has no simulated cache misses.', 'record --simulate')];
  const names = columns.map(({name}) => name);
  const ranking = columns[names.indexOf(choice('event', names))];
  const keys = [['By array', 'data'], ['By line', 'line']].filter(([, key]) => usefulKeys().includes(key));
  return [
    element('div.toolbar', {}, dropdown('event', 'Rank by', names.map((name) => [name]), ranking.name),
      element('span.dim', {}, 'From a model of the caches. Choose an array to see what uses it.')),
    ...keys.map(([title, key]) => missesBy(title, key, columns, ranking)),
    inTerminal('report', ['--by', keys[0][1], '--columns', names.join(','), '--sort', ranking.name]),
  ];
}
