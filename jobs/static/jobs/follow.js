// Follows a running job's output: asks only for what is new, and adds it to the end.
const PAUSE = 700;
const MAX_CHARACTERS = 2_000_000;

async function step(log) {
  const [settled, line] = log.children;
  const answer = await fetch(`${log.dataset.follow}&offset=${log.dataset.next}`, { redirect: "error" });
  if (!answer.ok) return true;
  const news = await answer.json();
  if (news.again || settled.textContent.length > MAX_CHARACTERS) {
    htmx.ajax("GET", log.dataset.again, { target: "#output", swap: "outerHTML" });
    return false;
  }
  const atEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  if (news.text) settled.append(news.text);
  if (line.textContent !== news.line) line.textContent = news.line;
  log.dataset.next = news.next;
  if (atEnd) log.scrollTop = log.scrollHeight;
  return !news.over;
}

async function follow(log) {
  do await new Promise((resolve) => setTimeout(resolve, PAUSE));
  while (log.isConnected && (document.hidden || (await step(log).catch(() => true))));
}

htmx.onLoad((part) => part.querySelectorAll("[data-follow]").forEach(follow));
