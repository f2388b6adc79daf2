// Says so when a picture cannot be drawn.
const picture = document.querySelector(".picture");

function explain() {
  picture.hidden = true;
  document.getElementById("no-picture").hidden = false;
}

picture.addEventListener("error", explain);
if (picture.complete) picture.decode().catch(explain);
