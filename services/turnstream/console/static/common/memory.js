// What a browser remembers. Where it forbids storage, things only go unremembered.

export function remembered(name, area = "localStorage") {
  try {
    return JSON.parse(window[area].getItem(`turnstream.${name}`));
  } catch {
    return null;
  }
}

export function remember(name, value, area = "localStorage") {
  try {
    window[area].setItem(`turnstream.${name}`, JSON.stringify(value));
  } catch {
    // See above.
  }
}
