// The page's address, as in `#/host/gpu001?from=...&to=...`. All that a reader chose is in it.

/**
 * @typedef {object} Address
 * @property {string} view The name of the view.
 * @property {string} id What the view is about, or "".
 * @property {Record<string, string>} params `from` and `to` are for all views, the rest for one.
 */

/** @typedef {{from?: string, to?: string}} When A span in RFC 3339. With neither, the present. */
/** @typedef {Record<string, string | undefined>} Params */

/** @returns {Address} */
export function currentAddress() {
  const [path = "", query = ""] = location.hash.replace(/^#\/?/, "").split("?");
  const [view = "", id = ""] = path.split("/");

  return {
    view: view || "overview",
    id: new URLSearchParams(`id=${id}`).get("id") ?? "",
    params: Object.fromEntries(new URLSearchParams(query)),
  };
}

/**
 * The time that the reader has picked.
 * @param {Address} address
 * @returns {When}
 */
export function whenOf(address) {
  const { from, to } = address.params;
  return { from, to };
}

/**
 * The link to a view, at the time that the reader has picked.
 * @param {string} view
 * @param {string} [id]
 * @param {Params} [params]
 */
export function linkTo(view, id = "", params = {}) {
  const path = id === "" ? view : `${view}/${encodeURIComponent(id)}`;
  return `#/${path}${queryOf({ ...whenOf(currentAddress()), ...params })}`;
}

/**
 * The link to this view with some parameters changed. `undefined` removes one.
 * @param {Params} changes
 */
export function linkWith(changes) {
  const { view, id, params } = currentAddress();
  return linkTo(view, id, { ...params, ...changes });
}

/**
 * Notes small changes, such as of a zoom or a filter, with no step for Back and no refresh.
 * @param {Params} changes
 */
export function remember(changes) {
  history.replaceState(history.state, "", linkWith(changes));
}

/**
 * A query with its names in order, so that equal requests have equal text.
 * @param {Params} params
 */
export function queryOf(params) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value !== undefined) {
      query.set(name, value);
    }
  }

  query.sort();
  return query.size === 0 ? "" : `?${query}`;
}
