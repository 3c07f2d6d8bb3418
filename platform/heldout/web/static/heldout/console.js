// Small comforts. Every page also works without them.

// A new challenge starts in its organizer's time zone.
const zones = document.querySelector("[data-own-zone] [name=time_zone]");
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zones && [...zones.options].some(({ value }) => value === ownZone)) zones.value = ownZone;

// On a phone the tabs scroll sideways.
const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2;
