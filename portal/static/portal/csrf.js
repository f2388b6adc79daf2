// From the cookie, since the page's own token is out of date once its reader has signed in again in another tab.
export function csrfToken() {
  const start = `${document.body.dataset.csrfCookie}=`;
  return document.cookie.split("; ").find((cookie) => cookie.startsWith(start))?.slice(start.length) ?? "";
}
