// Shows the view that the address names, and keeps it fresh.

import { VIEWS } from "../app/views.js";
import { currentAddress } from "../core/address.js";

async function show() {
  const address = currentAddress();
  const view = VIEWS.get(address.view)?.(address.id);

  if (view !== undefined) {
    document.querySelector("main")?.replaceChildren(view.element);
    await view.refresh(address);
  }
}

addEventListener("hashchange", show);
await show();
