// The tooltip and the menus.
import {byId, element} from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

const MARGIN = 8;
const POINTER_GAP = 16;

/**
 * Puts a box at a point, or as near as keeps it in the window.
 * @param {HTMLElement} box
 * @param {number} x
 * @param {number} y
 */
function place(box, x, y) {
  box.style.left = `${Math.max(MARGIN, Math.min(x, innerWidth - box.offsetWidth - 3 * MARGIN))}px`;
  box.style.top = `${Math.max(MARGIN, Math.min(y, innerHeight - box.offsetHeight - MARGIN))}px`;
}

/**
 * @param {{clientX: number, clientY: number}} pointer
 * @param {(Child | Child[])[]} content
 */
export function showTooltip({clientX, clientY}, ...content) {
  const tooltip = byId('tooltip');
  tooltip.replaceChildren(element('div', {}, ...content));
  tooltip.hidden = false;
  tooltip.style.left = '0';
  const fitsRight = clientX + 2 * POINTER_GAP + tooltip.offsetWidth < innerWidth;
  place(tooltip, fitsRight ? clientX + POINTER_GAP : clientX - POINTER_GAP - tooltip.offsetWidth,
    clientY + POINTER_GAP);
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}

export function closePopups() {
  hideTooltip();
  document.querySelector('dialog')?.close();
}

/**
 * Opens a panel under its button. Escape or a click outside closes it, and the arrow keys move through its items.
 * @param {HTMLElement} button
 * @param {string} label
 * @param {(Child | Child[])[]} content
 */
export function openMenu(button, label, ...content) {
  const menu = /** @type {HTMLDialogElement} */ (element('dialog.menu', {
    'aria-label': label,
    'data-opener': button.id,
    close: () => menu.remove(),
    click: (event) => event.target === menu && menu.close(),
    keydown: (event) => {
      const step = {ArrowDown: 1, ArrowUp: -1}[String(event.key)];
      if (!step) return;
      const items = [...menu.querySelectorAll('button')];
      items.at((items.indexOf(event.target) + step) % items.length)?.focus();
      event.preventDefault();
    },
  }, element('div', {}, ...content)));
  document.body.append(menu);
  menu.showModal();
  const {left, bottom} = button.getBoundingClientRect();
  place(menu, left, bottom + MARGIN / 2);
}

/**
 * @param {Child | Child[]} label
 * @param {() => void} click
 * @param {boolean} [checked] For an item that is one of several choices.
 */
export function menuItem(label, click, checked) {
  return element('button.item', {click, 'aria-pressed': checked === undefined ? undefined : String(checked)}, label);
}
