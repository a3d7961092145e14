// The kinds of answer on offer. Each has a grammar, which may be edited, and a sample.

import { UNREACHABLE, get } from "./server.js";

const [kind, grammar, said] = ["kind", "grammar", "said"].map((id) => document.getElementById(id));

async function fetched(path) {
  const response = await get(`static/${path}`);
  if (!response.ok) throw new Error(UNREACHABLE);
  return response;
}

export async function offerKinds() {
  const samples = await (await fetched("samples.json")).json();
  const describe = () => { said.textContent = ` that says “${samples[kind.value].text}”`; };
  kind.append(...Object.entries(samples).map(([name, { title }]) => new Option(title, name)));
  describe();
  // Looking through the kinds must not cost anyone what they pasted.
  const edited = new Map();
  let shown = kind.value;
  kind.onchange = () => {
    edited.set(shown, grammar.value);
    shown = kind.value;
    grammar.value = edited.get(shown) || samples[shown].grammar;
    describe();
  };
}

export const chosenSample = async () => (await fetched(`samples/${kind.value || "digits"}`)).arrayBuffer();
