// What each act makes of a photo's edit, which is its entry in the edits file. An empty one means automatic.

export const without = (edit, ...names) => Object.fromEntries(Object.entries(edit).filter(([name]) => !names.includes(name)));

/** The part of an edit that changes pixels. */
export const look = (edit) => without(edit, "accepted");

export const isEdited = (edit) => Object.keys(look(edit)).length > 0;

export const isOriginal = (edit) => edit.strength === 0 && !edit.temperature && !edit.tint && !edit.levels;

/** The spot must come out neutral, so whatever would move it again is put back. */
export const withSpot = (edit, gray, defaults) =>
  changed(without(edit, "like"), { gray, strength: 1, temperature: 0, tint: 0 }, defaults);

export const original = (defaults) => changed({}, { strength: 0, temperature: 0, tint: 0, levels: false }, defaults);

/** A map of the light fits one picture alone, so it is not copied. */
export const copied = (edit, sourceKey, defaults) => changed({ like: sourceKey, ...look(edit) }, { local: false }, defaults);

/** With some settings changed. Those at their default are left out. */
export function changed(edit, settings, defaults) {
  const atRest = Object.keys(settings).filter((name) => settings[name] === (defaults[name] ?? false));
  return without({ ...edit, ...settings }, ...atRest);
}
