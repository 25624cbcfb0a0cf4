// The From and To fields. A range applies as it is typed, and the fields outlast each drawing of the page, so that
// leaving them redraws nothing: that would swallow the Tab or the click that left them.
import {seconds} from '../model/format.js';
import {cached, profile} from '../model/profile.js';
import {go, rangeSetting, rangeText} from '../model/state.js';
import {element} from './dom.js';

/**
 * In slices, or null if the ends are out of order. An empty field leaves its end open.
 * @param {HTMLInputElement[]} fields
 */
function typedRange(fields) {
  const [from, to] = fields.map(({value}, end) => {
    const slices = value === '' ? end * profile.sliceCount : Number(value) * 1e9 / profile.slice;
    return Math.min(Math.max(slices, 0), profile.sliceCount);
  });
  if (from >= to || fields.some(({validity}) => validity.badInput)) return null;
  const first = Math.min(Math.round(from), profile.sliceCount - 1);
  return [first, Math.max(Math.round(to), first + 1)];
}

export const rangeFields = cached(() => {
  const fields = ['From', 'To'].map((name) => /** @type {HTMLInputElement} */ (element('input', {
    id: `time-${name.toLowerCase()}`, type: 'number', 'aria-label': `${name}, in seconds`,
    min: 0, max: seconds(profile.sliceCount * profile.slice), step: seconds(profile.slice),
    focus: (event) => event.target.select(),
  })));
  let isApplying = false;
  /* Back undoes all of one visit's typing at once. */
  let hasStep = false;

  function update() {
    const time = rangeSetting('time');
    control.classList.toggle('active', time !== null);
    control.classList.remove('invalid');
    if (isApplying) return;
    hasStep = false;
    (time ?? [0, profile.sliceCount]).forEach((slice, end) => (fields[end].value = seconds(slice * profile.slice)));
  }

  function apply() {
    const range = typedRange(fields);
    if (!range) return control.classList.add('invalid');
    isApplying = true;
    go({time: range[1] - range[0] < profile.sliceCount ? rangeText(range) : null}, hasStep);
    isApplying = false;
    hasStep = true;
  }

  const control = element('div.control', {
    input: apply,
    keydown: (event) => event.key === 'Enter' && update(),
    focusout: (event) => fields.includes(event.relatedTarget) || update(),
  }, 'Time', fields[0], 'to', fields[1], 's');
  return {control, update};
});
