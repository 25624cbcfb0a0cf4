// A list that makes elements only for the rows in sight, since one function can have 50,000 instructions.
import {element} from './dom.js';

export const ROW_HEIGHT = 20;
const SPARE_ROWS = 20;

/* Only the window hears of printing, and a listener there for each list would keep every list alive. */
for (const name of ['beforeprint', 'afterprint']) {
  addEventListener(name, () =>
    document.querySelectorAll('.scroller').forEach((box) => box.dispatchEvent(new Event(name))));
}

/**
 * @param {import('./dom.js').Attributes} attributes
 * @param {number} rowCount
 * @param {(first: number, end: number) => Element[]} draw
 */
export function scroller(attributes, rowCount, draw) {
  const rows = element('div.rows');
  const box = element('div.scroller',
    {...attributes, tabindex: 0, scroll: () => redraw(false), beforeprint, afterprint},
    element('div', {style: {height: `${rowCount * ROW_HEIGHT}px`}}, rows));
  let drawn = [0, 0];
  let isPrinting = false;

  /** @param {boolean} always Even if the rows in sight have their elements. */
  function redraw(always = true) {
    if (isPrinting) return;
    const top = Math.floor(box.scrollTop / ROW_HEIGHT);
    const bottom = Math.min(rowCount, top + Math.ceil(box.clientHeight / ROW_HEIGHT) + 1);
    if (!always && top >= drawn[0] && bottom <= drawn[1]) return;
    drawn = [Math.max(0, top - SPARE_ROWS), Math.min(rowCount, bottom + SPARE_ROWS)];
    rows.style.top = `${drawn[0] * ROW_HEIGHT}px`;
    rows.replaceChildren(...draw(drawn[0], drawn[1]));
  }

  function beforeprint() {
    isPrinting = true;
    rows.style.top = '0';
    rows.replaceChildren();
    for (const row of draw(0, rowCount)) rows.append(row);
  }

  function afterprint() {
    isPrinting = false;
    redraw();
  }

  /** @param {number} row Is brought to the middle, unless the user can see it already. */
  function reveal(row) {
    const offset = row * ROW_HEIGHT - box.scrollTop;
    const isFirstLook = drawn[1] === 0;
    if (row >= 0 && (isFirstLook || offset < ROW_HEIGHT || offset > box.clientHeight - 2 * ROW_HEIGHT)) {
      box.scrollTop = row * ROW_HEIGHT - box.clientHeight / 2;
    }
    redraw();
  }

  new ResizeObserver(() => redraw(false)).observe(box);
  return {box, redraw, reveal};
}
