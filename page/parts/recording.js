// Says how to record what a result lacks.
import {profile} from '../model/profile.js';
import {element} from './dom.js';

/** One rank cannot run twice, so these take the place of the commands that would. */
const FOR_RANKS = new Map([['record --exact --multi-run', 'record --exact'], ['roofline', 'record --simulate']]);

/** @param {string} words The command and its options. */
export function recordingCommand(words) {
  const {command, rank} = profile.runs[0] ?? {command: '', rank: -1};
  const allowed = rank >= 0 ? FOR_RANKS.get(words) ?? words : words;
  return [element('code', {}, `clocktick ${allowed} -- ${command || './program'}`), rank >= 0 && ' after the launcher',
    rank >= 0 && words === 'roofline' && ", and then as 'clocktick help roofline' says for parallel jobs"];
}

/**
 * Stands in for a view that has nothing to show.
 * @param {string} why
 * @param {string} words
 */
export function notRecorded(why, words) {
  return element('div.empty', {}, element('p', {}, why),
    element('p', {id: 'how-to-record'}, 'Record it with ', recordingCommand(words)));
}

export function noCode() {
  return notRecorded('The events were counted, not sampled, so they belong to no function.', 'record -g');
}
