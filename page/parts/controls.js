// The small things that every view is made of. A control's id lets it keep the focus when the page is drawn again.
import {percent} from '../model/format.js';
import {profile} from '../model/profile.js';
import {commandLine, go, linkTo, offeredEvents, remember, setting} from '../model/state.js';
import {cssPercent, element} from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * @param {string} id
 * @param {string} label
 * @param {string[][]} options Each a value and, if that differs, its text.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function dropdown(id, label, options, chosen, choose = (value) => go({[id]: value})) {
  return element('label.control', {}, label, element('select', {id, change: (event) => choose(event.target.value)},
    options.map(([value, text]) => element('option', {value, selected: value === chosen}, text ?? value))));
}

/**
 * Buttons for the values of a setting, of which the first is the default.
 * @param {string} name
 * @param {string} label
 * @param {string[][]} options Each a value, its text and an explanation.
 * @param {import('../model/state.js').Changes} also What else a change of it changes.
 */
export function switcher(name, label, options, also = {}) {
  const chosen = options.find(([value]) => value === setting(name)) ?? options[0];
  return element('div.control', {role: 'group', 'aria-label': label || name}, label,
    element('span.switcher', {}, options.map((option) => element('button', {
      id: `${name}-${option[0]}`,
      title: option[2],
      'aria-pressed': String(option === chosen),
      click: () => go({...also, [name]: option === options[0] ? null : option[0]}),
    }, option[1]))));
}

/**
 * @param {string} name The setting that keeps the text.
 * @param {string} placeholder
 * @param {() => void} changed
 */
export function searchBox(name, placeholder, changed) {
  return element('input', {
    id: 'search', type: 'search', placeholder, 'aria-label': placeholder, value: setting(name), spellcheck: 'false',
    input: (event) => {
      remember({[name]: event.target.value});
      changed();
    },
  });
}

/**
 * Chooses among the events that belong to code; nothing if there is only one.
 * @param {number} column
 */
export function eventChooser(column) {
  const options = offeredEvents().filter((each) => each.hasCode).map((each) => [each.name]);
  return options.length > 1 && dropdown('event', 'Event', options, profile.columns[column].name);
}

/** @param {import('../model/profile.js').Column[]} shown Gives nothing if none of them has skid. */
export function skidSwitch(shown = profile.columns) {
  return shown.some((column) => column.method === 'sampled' && column.precise < 1) &&
    switcher('skid', 'Skid', [
      ['corrected', 'Corrected', 'Blame the instruction that ran just before each sample was taken'],
      ['raw', 'Raw', 'Leave each sample where the kernel saw it, past its cause'],
    ]);
}

/**
 * @param {import('../model/state.js').Changes} changes
 * @param {string} text
 */
export function link(changes, text) {
  return element('a', {href: linkTo(changes), title: text}, text);
}

/**
 * The change that shows a function's code, at one line or instruction if those are given.
 * @param {number} id
 */
export function sourceOf(id, line = '', address = '') {
  return {view: 'source', function: profile.functions.name[id], module: profile.functions.module[id], line, address};
}

/** @param {string} colour */
export function swatch(colour) {
  return element('span.swatch', {style: {background: colour}});
}

/** @param {number} share */
export function bar(share, colour = 'var(--accent)') {
  return element('span.bar', {role: 'img', 'aria-label': percent(share)},
    element('span', {style: {width: cssPercent(Math.min(share, 1) || 0), background: colour}}));
}

/** @param {string} method */
export function methodTag(method) {
  return element(`span.tag.${method}`, {}, method);
}

/**
 * @param {string} title
 * @param {(Child | Child[])[]} content
 */
export function card(title, ...content) {
  return element('section.card', {'aria-label': title}, element('h2', {}, title), ...content);
}

/**
 * @param {string} command
 * @param {string[]} options
 * @param {string} remark How its output differs from the view.
 */
export function inTerminal(command, options, remark = '') {
  return element('p.terminal', {}, 'In a terminal: ', element('code', {id: 'command'}, commandLine(command, options)),
    remark && ` (${remark})`);
}

/** @param {string} text */
export function emptyState(text) {
  return element('p.empty', {}, text);
}
