// Work on long lists, in slices between which the browser can answer the reader.

const SLICE_ITEMS = 500;
const BUSY_MS = 15;

let lastPause = performance.now();

/** Lets the browser draw and take input, if it has not had the chance for a while. */
export async function breathe() {
  if (performance.now() - lastPause < BUSY_MS) {
    return;
  }

  // A timer would be held back in a tab that is out of sight.
  await new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(null);
  });
  lastPause = performance.now();
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, index: number) => void} visit
 */
export async function forEachSliced(items, visit) {
  for (let start = 0; start < items.length; start += SLICE_ITEMS) {
    if (start > 0) {
      await breathe();
    }

    const end = Math.min(start + SLICE_ITEMS, items.length);
    for (let index = start; index < end; index += 1) {
      visit(items[index], index);
    }
  }
}

/**
 * A stable merge sort.
 * @template Item
 * @param {Item[]} items
 * @param {(a: Item, b: Item) => number} compare
 * @returns {Promise<Item[]>}
 */
export async function sortSliced(items, compare) {
  if (items.length <= SLICE_ITEMS) {
    return [...items].sort(compare);
  }

  const middle = Math.floor(items.length / 2);
  const first = await sortSliced(items.slice(0, middle), compare);
  const second = await sortSliced(items.slice(middle), compare);
  await breathe();

  // The built-in sort finds the two runs, and only merges them.
  return first.concat(second).sort(compare);
}
