// A refused form is answered with the folder, at the form's own address. Sorting, paging and reloading need the folder's.
const folder = new URL(document.getElementById("listing").getAttribute("hx-get"), location);
if (location.pathname !== folder.pathname) history.replaceState(null, "", folder);
