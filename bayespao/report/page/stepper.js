// Steps through a strategy as bayespao.strategy.pursuit does; tests hold the two together.
// Names reach the page only as text nodes.
"use strict";

const plan = JSON.parse(document.getElementById("strategy").textContent);
const FAILS = -1, HOLDS = -2;
const steps = [];  // {experiment, passed, price, node}, where node is the table's next one

// Each signal of the circuit: true, false, or undefined while it is open.
function evaluate(outcomes) {
  const signals = outcomes.slice();
  for (const {inputs, weights, need} of plan.gates) {
    let held = 0n, open = 0n;
    inputs.forEach((literal, i) => {
      const value = signals[literal >> 1];
      if (value === undefined) open += BigInt(weights[i]);
      else if (value != (literal & 1)) held += BigInt(weights[i]);
    });
    if (need === null) signals.push(open ? undefined : held % 2n === 1n);
    else if (held >= BigInt(need)) signals.push(true);
    else signals.push(held + open < BigInt(need) ? false : undefined);
  }
  return signals;
}

// A literal's value. Where the gates leave it open, the decision diagram may know better.
function known(literal, signals) {
  let value = signals[literal >> 1];
  if (value === undefined && (literal >> 1) in plan.roots) {
    const reached = new Set([plan.roots[literal >> 1]]);
    for (const node of reached) {
      if (node < 2) continue;
      const [experiment, onFail, onPass] = plan.diagram[node];
      if (signals[experiment] !== true) reached.add(onFail);
      if (signals[experiment] !== false) reached.add(onPass);
    }
    if (reached.has(0) !== reached.has(1)) value = reached.has(1);
  }
  return value === undefined ? undefined : value != (literal & 1);
}

// The next step of a strategy that ends in a fixed order: skip what is barred or cannot matter.
function followOrder(node) {
  const n = plan.names.length, outcomes = new Array(n).fill(undefined);
  for (const step of steps) outcomes[step.experiment] = step.passed;
  const signals = evaluate(outcomes), verdict = known(plan.root, signals);
  if (verdict !== undefined) return {verdict};

  const wanted = new Set([plan.root >> 1]);
  for (const signal of wanted) {
    for (const literal of signal >= n ? plan.gates[signal - n].inputs : []) {
      if (signals[literal >> 1] === undefined) wanted.add(literal >> 1);
    }
  }
  const worthRunning = (x) => wanted.has(x) && known(plan.guards[x], signals);
  while (node >= 0 && !worthRunning(plan.experiment[node])) {
    node = plan.child[node][outcomes[plan.experiment[node]] ? 1 : 0];
  }
  const experiment = node >= 0 ? plan.experiment[node] : plan.order.find(worthRunning);
  const paid = new Set(steps.flatMap((step) => plan.setups_of[step.experiment]));
  const price = plan.setups_of[experiment].reduce(
    (sum, setup) => sum + (paid.has(setup) ? 0 : plan.setup_prices[setup]), plan.prices[experiment]);
  return {experiment, cost: [price, price], child: node >= 0 ? plan.child[node] : [node, node]};
}

function nextStep() {
  const node = steps.length ? steps.at(-1).node : plan.start;
  if (plan.order) return followOrder(node);
  if (node === FAILS || node === HOLDS) return {verdict: node === HOLDS};
  return {experiment: plan.experiment[node], cost: plan.cost[node], child: plan.child[node]};
}

const part = (id) => document.getElementById(id);
const money = (cost) => cost.toLocaleString("en", {maximumSignificantDigits: 8});

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function show() {
  const {experiment, cost, verdict} = nextStep(), done = verdict !== undefined;
  const spent = money(steps.reduce((sum, step) => sum + step.price, plan.paid));
  if (done) {
    part("prompt").replaceChildren(`Stop. The rule ${verdict ? "holds" : "fails"}.`);
    part("bill").textContent = `Total cost ${spent}.`;
  } else {
    const price = [...new Set(cost.map(money))].join(" or ");
    part("prompt").replaceChildren("Run ", element("code", plan.names[experiment]));
    part("bill").textContent = `It costs ${price}. Spent so far: ${spent}.`;
  }
  part("passed").disabled = part("failed").disabled = done;
  part("back").disabled = part("restart").disabled = !steps.length;
  part("trail").replaceChildren(...steps.map((step) =>
    element("li", element("code", plan.names[step.experiment]), step.passed ? " passed" : " failed")));
}

function answer(passed) {
  const {experiment, cost, child} = nextStep();
  steps.push({experiment, passed, price: cost[+passed], node: child[+passed]});
}

const actions = {
  passed: () => answer(true),
  failed: () => answer(false),
  back: () => steps.pop(),
  restart: () => steps.splice(0),
};
for (const [id, action] of Object.entries(actions)) {
  part(id).addEventListener("click", () => { action(); show(); });
}
part("stepper").hidden = false;
show();
