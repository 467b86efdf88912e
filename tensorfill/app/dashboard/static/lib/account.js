// Who is signed in, and the way out.

import { get, request } from "./api.js";
import { fill, h } from "./dom.js";
import { button } from "./icons.js";
import { reporting } from "./notices.js";
import { patiently } from "./waiting.js";

const NO_NAME = "default"; // the owner on a server with one token
let me;

export function readMe() {
  return (me ??= patiently(() => get("/v1/me"), new AbortController().signal));
}

export function account() {
  const owner = h("span.owner.muted");
  readMe().then(
    ({ owner: name }) => name !== NO_NAME && fill(Object.assign(owner, { title: `Signed in as ${name}` }), name),
    () => {}, // the page's own requests say what is wrong
  );
  const signOut = () => request("/sign-out", { method: "POST" }).then(() => location.assign("/"));
  return h(".account", owner, button(null, "Sign out", reporting(signOut), "quiet small"));
}
