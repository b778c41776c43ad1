// Adapts textual-serve's script, which opens the terminal in `window.onload`, to our server.
const terminal = document.getElementById("terminal");

function show({ text, code, redirect }) {
  terminal.hidden = true;
  document.getElementById("ending").hidden = false;
  document.getElementById("text").textContent = text;
  document.getElementById("code").textContent = code;
  if (redirect) location.replace(redirect);
}

// The script keeps its WebSocket private, passes on no query, and knows nothing of endings.
window.WebSocket = class extends WebSocket {
  constructor() {
    super(new URL("socket" + location.search, location.href.replace("http", "ws")));
    let ending = { text: "The connection was lost. Reload the page to go on." };
    this.onmessage = ({ data }) => {
      if (typeof data === "string") ending = JSON.parse(data)[1];
    };
    this.onclose = () => show(ending);
  }

  send(message) {
    if (this.readyState === this.OPEN) super.send(message);
  }
};

// xterm.js would take the browser's keys for pasting, reloading, zooming and the full screen.
function leaveToBrowser(event) {
  const control = event.ctrlKey && !event.altKey && "vr+=-0".includes(event.key.toLowerCase());
  if (control || ["F5", "F11"].includes(event.key)) event.stopPropagation();
}
addEventListener("keydown", leaveToBrowser, true);

const openTerminal = window.onload;
window.onload = async () => {
  // The terminal measures its font once. This size fits at least 100×27 characters in the window.
  await Promise.allSettled([document.fonts.load("16px 'Roboto Mono'")]);
  const fitting = Math.floor(Math.min(innerWidth / 62, innerHeight / 37));
  terminal.dataset.fontSize = Math.min(Math.max(fitting, 11), 28);
  openTerminal();
  terminal.querySelector("textarea").focus();
};
