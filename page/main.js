// Loads the profile, and draws the page again whenever the URL changes.
import {count} from './model/format.js';
import {isCountedRun, loadProfile, profile} from './model/profile.js';
import {choice, currentStep, go, linkTo, setting} from './model/state.js';
import {emptyState, link} from './parts/controls.js';
import {byId, element} from './parts/dom.js';
import {closePopups, openMenu} from './parts/popups.js';
import {clearSelectionStrip, drawSelectionStrip} from './parts/selection.js';
import {analyses} from './views/analyses.js';
import {comparison} from './views/comparison.js';
import {flame} from './views/flame.js';
import {hotspots} from './views/hotspots.js';
import {loops} from './views/loops.js';
import {memory} from './views/memory.js';
import {roofline} from './views/roofline.js';
import {source} from './views/source.js';
import {summary} from './views/summary.js';
import {timeline} from './views/timeline.js';

/** @type {Map<string, {title: string, draw: () => import('./parts/dom.js').Child[]}>} */
const views = new Map(Object.entries({
  summary: {title: 'Summary', draw: summary},
  timeline: {title: 'Timeline', draw: timeline},
  hotspots: {title: 'Hotspots', draw: hotspots},
  flame: {title: 'Flame graph', draw: flame},
  source: {title: 'Source', draw: source},
  loops: {title: 'Loops', draw: loops},
  memory: {title: 'Memory', draw: memory},
  roofline: {title: 'Roofline', draw: roofline},
  analyses: {title: 'Analyses', draw: analyses},
}));

const shortcuts = [
  ['1 to 9', 'Go to a view'],
  ['/', 'Search'],
  ['x', 'Clear the filters'],
  ['Tab', 'Next control'],
  ['Arrows', 'Move in the flame graph, the source, the assembly or a menu'],
  ['Enter', 'Zoom into a frame, or follow a jump'],
  ['Escape', 'Leave a field, zoom out, or close a menu'],
  ['n, p', 'Next and previous line or instruction with a cost'],
];

function showShortcuts() {
  openMenu(byId('keys'), 'Keys', element('dl.keys', {},
    shortcuts.flatMap(([key, action]) => [element('dt', {}, element('kbd', {}, key)), element('dd', {}, action)])));
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

function currentTheme() {
  return choice('theme', prefersDark.matches ? ['dark', 'light'] : ['light', 'dark']);
}

/** The heading, and the line under it. */
function identity() {
  if (profile.comparison) return ['Before and after', 'diff'];
  const {command, host, cpu} = profile.runs[0] ?? {};
  const results = new Set(profile.runs.map((run) => run.result)).size;
  const length = count(profile.duration, 'ns') + (isCountedRun() ? ' under counting' : '');
  return [command, [length, results > 1 ? `${results} results` : host, cpu].filter(Boolean).join(' · ')];
}

/** @param {string} current */
function masthead(current) {
  const [command, facts] = identity();
  const other = currentTheme() === 'dark' ? 'light' : 'dark';
  return [
    element('div.identity', {}, element('h1', {title: command}, command),
      element('p.dim', {title: facts}, `clocktick · ${facts}`)),
    element('nav', {'aria-label': 'Views'}, [...views].map(([name, {title}]) => element('a', {
      id: `tab-${name}`, href: linkTo({view: name}), 'aria-current': name === current && 'page',
      /* The URL may have changed since the link was made. */
      click: (event) => event.currentTarget.setAttribute('href', linkTo({view: name})),
    }, title))),
    element('div.utilities', {},
      element('button', {id: 'theme', title: `Change to the ${other} theme`, click: () => go({theme: other})},
        other === 'dark' ? 'Dark' : 'Light'),
      element('button', {id: 'keys', 'aria-haspopup': 'dialog', click: showShortcuts}, 'Keys')),
  ];
}

/** @type {Map<number, number>} How far the view was scrolled when each step of the history was left. */
const scrolls = new Map();
let drawnStep = NaN;

function draw() {
  const focused = document.querySelector('dialog[open]')?.getAttribute('data-opener') ?? document.activeElement?.id;
  const name = choice('view', [...views.keys()]);
  const view = views.get(name);
  const main = byId('view');
  scrolls.set(drawnStep, main.scrollTop);
  drawnStep = currentStep();
  const scrolled = scrolls.get(drawnStep) ?? (main.dataset.view === name ? main.scrollTop : 0);
  closePopups();
  document.documentElement.dataset.theme = currentTheme();
  document.title = `${identity()[0]} · ${view?.title} · clocktick`;
  byId('masthead').replaceChildren(...masthead(name));
  if (!profile.comparison) drawSelectionStrip(name !== 'timeline');
  main.dataset.view = name;
  main.replaceChildren(element('div.content', {}, view?.draw()));
  main.scrollTop = scrolled;
  (document.getElementById(focused ?? '') ?? main).focus({preventScroll: true});
}

/**
 * Whatever failed, the numbers on screen may belong to an earlier selection, so they all go.
 * @param {ErrorEvent} event
 */
function showFailure({error}) {
  /* A ResizeObserver that is put off to the next frame says so here, with no error. */
  if (!error) return;
  closePopups();
  clearSelectionStrip();
  byId('view').replaceChildren(element('p.empty', {id: 'failure', role: 'alert'},
    `This view could not be drawn, which is a fault in clocktick (${error}). Go back, or `,
    link({view: 'summary', where: null, time: null}, 'open the summary without filters'), '.'));
}

/**
 * Gives a key to the view's graph or listing, wherever the focus is. Says whether it did.
 * @param {KeyboardEvent} event
 */
function passOn({key, target}) {
  const from = /** @type {Element} */ (target);
  const taker = /** @type {HTMLElement | null} */ (document.querySelector('[data-keys]'));
  if (!taker?.dataset.keys?.split(' ').includes(key) || from.closest('[role=listbox], [data-keys]')) return false;
  if (key === 'Enter' && from.closest('a, button')) return false;
  taker.focus({preventScroll: true});
  taker.dispatchEvent(new KeyboardEvent('keydown', {key}));
  return true;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {Element} */ (event.target);
  if (target.closest('dialog') || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.closest('input, select')) {
    if (event.key !== 'Escape') return;
    byId('view').focus({preventScroll: true});
    return event.preventDefault();
  }
  const view = [...views.keys()][Number(event.key) - 1];
  if (view) go({view});
  else if (event.key === 'x' && (setting('where') || setting('time'))) go({where: null, time: null});
  else if (event.key === '/') document.getElementById('search')?.focus();
  else if (event.key === '?') showShortcuts();
  else if (!target.isConnected || !passOn(event)) return;
  event.preventDefault();
}

loadProfile(byId('profile').textContent ?? '').then(() => {
  byId('profile').remove();
  const compared = profile.comparison;
  if (compared) {
    views.clear();
    views.set('changes', {title: 'Changes', draw: () => comparison(compared)});
  }
  addEventListener('error', showFailure);
  addEventListener('popstate', draw);
  addEventListener('keydown', onKey);
  prefersDark.addEventListener('change', draw);
  go({}, true);
}, (error) => byId('view').replaceChildren(emptyState('The profile in this page could not be read. The file may be ' +
  `damaged, or the browser older than Chrome 111, Firefox 113 or Safari 16.4. (${error})`)));
