"use strict";
const element = (id) => document.getElementById(id);
const cell = JSON.parse(element("scene").textContent);
const [view, stop, slider] = ["view", "stop", "slider"].map(element);

// plotly.js reads tags in a name, and a user's name is text.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const listed = (trace) => ({ ...trace, name: asText(trace.name), showlegend: true, hoverinfo: "name", hoverlabel: { namelength: -1 } });

// One mesh of the parts, each placed by its body's three axes and origin.
function placed(parts, frames) {
  const mesh = { x: [], y: [], z: [], i: [], j: [], k: [] };
  for (const part of parts) {
    const f = frames[part.body], first = mesh.x.length;
    part.x.forEach((x, n) => [..."xyz"].forEach((axis, a) =>
      mesh[axis].push(f[a] * x + f[3 + a] * part.y[n] + f[6 + a] * part.z[n] + f[9 + a])));
    for (const corner of "ijk") part[corner].forEach((n) => mesh[corner].push(first + n));
  }
  return mesh;
}

const fixed = cell.fixed.map(listed);
const moving = [
  { type: "mesh3d", name: "robot", color: "#3b4754", flatshading: true },
  { type: "mesh3d", name: "tool and load", color: "#0a8fe0", flatshading: true },
  { type: "scatter3d", mode: "lines", name: "tool's path", line: { color: "#1c2128", width: 5 } },
].map(listed);
const sides = cell.high.map((high, a) => high - cell.low[a]), longest = Math.max(...sides);
const axis = (name, a) => ({ title: { text: `${name} [m]` }, range: [cell.low[a], cell.high[a]], showspikes: false });
const layout = {
  margin: { l: 0, r: 0, t: 0, b: 0 },
  legend: { x: 0, y: 1, bgcolor: "#ffffffc0" },
  scene: {
    xaxis: axis("x", 0), yaxis: axis("y", 1), zaxis: axis("z", 2),
    aspectmode: "manual",
    aspectratio: { x: sides[0] / longest, y: sides[1] / longest, z: sides[2] / longest },
    camera: { eye: { x: 0.55, y: -0.75, z: 0.6 }, center: { x: 0, y: 0, z: -0.12 } },
  },
};

function show() {
  const motion = cell.motions[stop.selectedIndex], at = Number(slider.value);
  const parts = cell.robots[motion.loads[at]], [x, y, z] = motion.tool;
  Object.assign(moving[0], placed(parts.filter((part) => !part.load), motion.frames[at]));
  Object.assign(moving[1], placed(parts.filter((part) => part.load), motion.frames[at]));
  Object.assign(moving[2], { x, y, z });
  element("time").textContent = `${Math.round(1000 * motion.times[at])} ms`;
  element("about").textContent = motion.text;
  const options = { responsive: true, displaylogo: false, modeBarButtons: [["orbitRotation", "tableRotation", "pan3d", "resetCameraLastSave3d", "toImage"]] };
  // plotly.js does not note a zoom by the wheel in the layout, and would undo it.
  layout.scene.camera = view._fullLayout?.scene._scene?.getCamera() ?? layout.scene.camera;
  return Plotly.react(view, [...moving, ...fixed], layout, options);
}

function choose() {
  slider.max = cell.motions[stop.selectedIndex].times.length - 1;
  slider.value = 0;
  return show();
}

for (const motion of cell.motions) stop.add(new Option(motion.title));
stop.addEventListener("change", choose);
slider.addEventListener("input", show);
choose().then(() => (document.body.dataset.drawn = "yes"));
