// Loads the profile, and draws the page again whenever the URL changes.
import {count} from './model/format.js';
import {loadProfile, profile} from './model/profile.js';
import {choice, go, linkTo, setting} from './model/state.js';
import {emptyState} from './parts/controls.js';
import {byId, element} from './parts/dom.js';
import {closePopups, openMenu} from './parts/popups.js';
import {selectionStrip} from './parts/selection.js';
import {flame} from './views/flame.js';
import {hotspots} from './views/hotspots.js';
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
}));

const shortcuts = [
  ['1 to 5', 'Go to a view'],
  ['/', 'Search'],
  ['x', 'Clear the filters'],
  ['Tab', 'Next control'],
  ['Arrows', 'Move in the flame graph, the source, the assembly or a menu'],
  ['Enter', 'Zoom into a frame, or follow a jump'],
  ['Escape', 'Zoom out, or close a menu'],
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

/** @param {string} current */
function masthead(current) {
  const {command, host, cpu} = profile.runs[0] ?? {};
  const results = new Set(profile.runs.map((run) => run.result)).size;
  const facts = [count(profile.duration, 'ns'), results > 1 ? `${results} results` : host, cpu]
    .filter(Boolean).join(' · ');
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

function draw() {
  const focused = document.querySelector('dialog[open]')?.getAttribute('data-opener') ?? document.activeElement?.id;
  const name = choice('view', [...views.keys()]);
  const view = views.get(name);
  const main = byId('view');
  const scrolled = main.dataset.view === name ? main.scrollTop : 0;
  closePopups();
  document.documentElement.dataset.theme = currentTheme();
  document.title = `${profile.runs[0]?.command} · ${view?.title} · clocktick`;
  byId('masthead').replaceChildren(...masthead(name));
  byId('selection').replaceChildren(...selectionStrip(name !== 'timeline'));
  main.dataset.view = name;
  main.replaceChildren(element('div.content', {}, view?.draw()));
  main.scrollTop = scrolled;
  (document.getElementById(focused ?? '') ?? main).focus({preventScroll: true});
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = /** @type {Element} */ (event.target).closest('input, select, dialog');
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const view = [...views.keys()][Number(event.key) - 1];
  if (view) go({view});
  else if (event.key === 'x' && (setting('where') || setting('time'))) go({where: null, time: null});
  else if (event.key === '/') document.getElementById('search')?.focus();
  else if (event.key === '?') showShortcuts();
  else return;
  event.preventDefault();
}

loadProfile(byId('profile').textContent ?? '').then(() => {
  byId('profile').remove();
  addEventListener('popstate', draw);
  addEventListener('keydown', onKey);
  prefersDark.addEventListener('change', draw);
  draw();
}, (error) => byId('view').replaceChildren(emptyState('The profile in this page could not be read. The file may be ' +
  `damaged, or the browser older than Chrome 111, Firefox 113 or Safari 16.4. (${error})`)));
