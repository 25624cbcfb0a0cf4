// Says how to record what a result lacks.
import {profile} from '../model/profile.js';
import {element} from './dom.js';

/** @param {string} words The command and its options. */
export function recordingCommand(words) {
  const {command, rank} = profile.runs[0] ?? {command: '', rank: -1};
  return [element('code', {}, `clocktick ${words} -- ${command || './program'}`), rank >= 0 && ' after the launcher'];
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
