// Sent while the page still loads, the form takes this page's place in the history, so Back does not send it again.
document.querySelector("form[data-at-once]")?.requestSubmit();
