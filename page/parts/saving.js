// The buttons that save a table as CSV or copy it, and that save a chart as SVG or PNG.
import {element} from './dom.js';
import {pictureOf} from './picture.js';

/** @typedef {(string | number)[][]} Rows The headings come first. NaN is a missing value. */

const PNG_SCALE = 3;
/** Browsers refuse a larger canvas. */
const LONGEST_SIDE = 16384;

/**
 * @param {string} name
 * @param {Blob} content
 */
function download(name, content) {
  const href = URL.createObjectURL(content);
  element('a', {href, download: `clocktick-${name}`}).click();
  setTimeout(() => URL.revokeObjectURL(href));
}

/**
 * Text that a spreadsheet would run as a formula gets a ' in front, as in `report --format csv`.
 * @param {Rows} rows
 * @param {string} separator
 */
function delimited(rows, separator) {
  /** @param {string | number} value */
  function field(value) {
    if (typeof value === 'number') return Number.isFinite(value) ? `${value}` : '';
    const text = value.replace(/^\s*[=+\-@]/, "'$&");
    return text.includes(separator) || /["\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }
  return rows.map((row) => `${row.map(field).join(separator)}\n`).join('');
}

/**
 * @param {string} name
 * @param {() => Rows} rows All of them, with their numbers in full.
 */
export function tableButtons(name, rows) {
  const copy = element('button', {
    id: `copy-${name}`, title: 'Copy the table, to paste into a spreadsheet',
    click: () => navigator.clipboard.writeText(delimited(rows(), '\t'))
      .then(() => (copy.textContent = 'Copied'), () => (copy.textContent = 'Copying was refused')),
  }, 'Copy');
  return element('span.saving', {}, navigator.clipboard && copy, element('button', {
    id: `csv-${name}`, title: 'Save the table',
    click: () => download(`${name}.csv`, new Blob([delimited(rows(), ',')], {type: 'text/csv'})),
  }, 'CSV'));
}

/**
 * @param {string} name
 * @param {string} svg
 */
function downloadPng(name, svg) {
  const image = new Image();
  image.onload = () => {
    const scale = Math.min(PNG_SCALE, LONGEST_SIDE / Math.max(image.width, image.height));
    const canvas = document.createElement('canvas');
    [canvas.width, canvas.height] = [image.width * scale, image.height * scale];
    canvas.getContext('2d')?.drawImage(image, 0, 0, canvas.width, canvas.height);
    canvas.toBlob((png) => png && download(name, png));
  };
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

/**
 * Saves the card that the buttons stand in.
 * @param {string} name
 * @param {string} title
 */
export function chartButtons(name, title) {
  const svg = () => pictureOf(/** @type {Element} */ (buttons.closest('.card')), title);
  const buttons = element('span.saving', {},
    element('button', {id: `svg-${name}`, title: 'Save the chart',
      click: () => download(`${name}.svg`, new Blob([svg()], {type: 'image/svg+xml'}))}, 'SVG'),
    element('button', {id: `png-${name}`, title: 'Save the chart', click: () => downloadPng(`${name}.png`, svg())},
      'PNG'));
  return buttons;
}
