const canvas = document.querySelector("canvas");
const heading = document.querySelector("h1");
const sliders = document.querySelector("#sliders");
const status = document.querySelector("p");

// Input goes out one message at a time, so that it arrives in order. A message that waits
// is replaced by a newer one of its kind, so that a fast mouse builds up no backlog.
const outbox = [];

async function send(path, kind, body) {
  if (outbox.length > 1 && outbox.at(-1).kind === kind) outbox.pop();
  if (outbox.push({ path, kind, body }) > 1) return;
  for (; outbox.length > 0; outbox.shift()) {
    // If the program has gone, the loop at the end of this file says so.
    await fetch(outbox[0].path, { method: "POST", body: JSON.stringify(outbox[0].body) }).catch(() => {});
  }
}

let mouse = { X: 0, Y: 0, Left: false, Right: false };

function sendMouse(changes) {
  mouse = { ...mouse, ...changes };
  send("mouse", `mouse ${mouse.Left} ${mouse.Right}`, mouse);
}

for (const type of ["pointerdown", "pointermove", "pointerup"]) {
  canvas.addEventListener(type, (event) => {
    // Capturing the pointer lets a drag end outside the picture.
    if (type === "pointerdown") canvas.setPointerCapture(event.pointerId);
    const box = canvas.getBoundingClientRect();
    const buttons = canvas.hasPointerCapture(event.pointerId) ? event.buttons : 0;
    sendMouse({
      X: (event.clientX - box.left) / box.width,
      Y: (event.clientY - box.top) / box.height,
      Left: (buttons & 1) !== 0,
      Right: (buttons & 2) !== 0,
    });
  });
}
canvas.addEventListener("pointercancel", () => sendMouse({ Left: false, Right: false }));
canvas.addEventListener("contextmenu", (event) => event.preventDefault());

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function addSlider(index, { Label, Lo, Hi, Value }) {
  const row = document.querySelector("template").content.firstChild.cloneNode(true);
  const [label, input] = row.children;
  label.textContent = Label;
  input.min = Lo;
  input.max = Hi;
  input.value = Value;
  input.addEventListener("input", () => send("slider", `slider ${index}`, { Index: index, Value: input.valueAsNumber }));
  return sliders.appendChild(row);
}

function show({ Title, Width, Height, Sliders }, pixels) {
  document.title = Title;
  setText(heading, Title);
  Sliders?.forEach((slider, index) => {
    const [, input, output] = (sliders.children[index] ?? addSlider(index, slider)).children;
    // The program's value lags behind the hand that is moving the slider.
    if (!input.matches(":active") && !outbox.some((message) => message.path === "slider")) input.value = slider.Value;
    setText(output, String(Number(slider.Value.toPrecision(4))));
  });
  if (canvas.width !== Width || canvas.height !== Height) {
    [canvas.width, canvas.height] = [Width, Height];
    canvas.style.setProperty("--aspect", Width / Height);
  }
  if (pixels.length > 0) canvas.getContext("2d").putImageData(new ImageData(pixels, Width), 0, 0);
}

for (let run = "", seen = ""; ; ) {
  try {
    const bytes = new Uint8ClampedArray(await (await fetch(`frame?run=${run}&seen=${seen}`)).arrayBuffer());
    const newline = bytes.indexOf(10);
    const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline)));
    if (header.Run !== run) sliders.replaceChildren();
    show(header, bytes.subarray(newline + 1));
    [run, seen] = [header.Run, header.Version];
    setText(status, "");
    await new Promise(requestAnimationFrame); // A hidden tab stops here, and costs nothing.
  } catch {
    seen = "";
    setText(status, "The program has stopped. Waiting for it to return…");
    await new Promise((resolve) => setTimeout(resolve, 500));
  }
}
