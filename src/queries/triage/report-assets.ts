// The report's style and script. The page may load nothing, so both are in it.

export const STYLE = `
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2024; --faint: #5c646d; --rule: #d7dce1; --well: #f3f5f7;
  --high: #b3261e; --medium: #8a5300; --low: #3b5f8f; --bar: #5b8dd6; --part: #d5e3f7; --other: #e6dcf5; --young: #8cc79a; --clean: #b9c1ca; }
@media (prefers-color-scheme: dark) { :root { --paper: #16181d; --ink: #dde2e8; --faint: #9aa3ad; --rule: #343a43; --well: #20242b;
  --high: #ff8a80; --medium: #f0b860; --low: #8fb5ea; --bar: #5b8dd6; --part: #27405f; --other: #3f3459; --young: #3f7a50; --clean: #6b7480; } }
* { box-sizing: border-box; }
body { max-width: 72rem; margin: 0 auto; padding: 1.5rem; background: var(--paper); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: 0; }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; padding-top: .75rem; border-top: 1px solid var(--rule); }
h3 { font-size: .9rem; margin: .5rem 0 .1rem; }
a { color: var(--low); }
nav a { display: inline-block; margin-right: 1rem; }
input { max-width: 100%; padding: .25rem .5rem; font: inherit; }
.faint { color: var(--faint); }
code, pre { font: 13px/1.4 ui-monospace, monospace; }
code { background: var(--well); padding: .1rem .35rem; border-radius: 3px; user-select: all; }
pre { margin: .25rem 0 .75rem; padding: .5rem; background: var(--well); overflow-x: auto; tab-size: 2; }
.high { --tone: var(--high); } .medium { --tone: var(--medium); } .low { --tone: var(--low); }
.finding { display: grid; grid-template-columns: 5.5rem minmax(0, 1fr); margin: .6rem 0; padding-left: .75rem; border-left: 4px solid var(--tone); }
.finding b, .warning { color: var(--tone, var(--high)); }
.finding p { margin: 0 0 .2rem; }
table { border-collapse: collapse; width: 100%; }
th, td { padding: .15rem .75rem .15rem 0; text-align: left; vertical-align: top; }
th { color: var(--faint); font-weight: 500; }
.scrolls { overflow-x: auto; margin-bottom: .5rem; }
.scrolls table { width: auto; font-size: 13px; }
.scrolls :is(th, td), .sizes :is(th, td) { white-space: nowrap; }
.number { text-align: right; }
.total td { border-top: 1px solid var(--rule); font-weight: 600; }
.sizes td:last-child { width: 50%; vertical-align: middle; }
.bar { min-width: 1px; height: .8rem; background: var(--bar); }
.part { flex: none; min-width: 0; }
.parts { display: flex; }
.part button { display: block; width: 100%; height: 1.75rem; padding: 0; text-indent: .35rem; border: 0; background: var(--part); color: inherit;
  box-shadow: inset -1px -1px var(--paper); font: inherit; font-size: 13px; text-align: left; white-space: nowrap; overflow: hidden; text-overflow: ellipsis; cursor: zoom-in; }
.part:nth-child(even) > button { background: var(--other); }
.part button:is(:hover, :focus-visible) { outline: 2px solid var(--ink); outline-offset: -2px; }
.part.open { width: 100% !important; }
.part.open > button { cursor: zoom-out; }
.parts:has(> .open) > :not(.open) { display: none; }
#pointed { min-height: 1.5rem; margin: .5rem 0 0; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(7px, 1fr)); gap: 1px; }
.cards i, .key { aspect-ratio: 1; background: var(--clean); }
.key { display: inline-block; width: .8rem; margin: 0 .3rem 0 .5rem; }
.legend { white-space: nowrap; }
i.young, .key.young { background: var(--young); }
i.marked, .key.marked { background: var(--high); }
i.none, .key.none { background: none; }
.key.none { outline: 1px solid var(--faint); }
summary { cursor: pointer; }
@media (max-width: 600px) {
  body { padding: .75rem; }
  .finding { display: block; }
  .sizes { font-size: 13px; }
  .sizes .reserved { display: none; }
  .sizes td:last-child { min-width: 3rem; padding: 0; }
}
`;

/**
 * A click on a part of the heap's picture zooms in: it opens that part and its ancestors, which gives it the whole width. The
 * picture is one stop for Tab, and the arrow keys move within it.
 */
export const SCRIPT = `
const picture = document.querySelector('#picture');
const above = (part) => part.parentElement.closest('.part');
const zoom = (to) => {
  for (const part of picture.querySelectorAll('.open')) part.classList.remove('open');
  for (let part = to; part; part = above(part)) part.classList.add('open');
};
picture?.addEventListener('click', ({ target }) => target.matches('button') && zoom(target.parentElement));
picture?.addEventListener('focusin', ({ target }) => {
  for (const button of picture.querySelectorAll('button')) button.tabIndex = button === target ? 0 : -1;
});
picture?.addEventListener('keydown', (event) => {
  const part = event.target.parentElement;
  const next = { ArrowUp: above(part), ArrowDown: [...part.lastChild.children].find((each) => each.offsetParent),
    ArrowLeft: part.previousSibling, ArrowRight: part.nextSibling }[event.key];
  if (next === undefined && !event.key.startsWith('Arrow')) return;
  event.preventDefault();
  next?.firstChild.focus();
});
document.addEventListener('keydown', ({ key }) => {
  const open = key === 'Escape' && picture && [...picture.querySelectorAll('.open')].at(-1);
  if (open) zoom(above(open));
});
for (const event of ['mouseover', 'focusin']) picture?.addEventListener(event, ({ target }) => {
  if (target.title) document.querySelector('#pointed').textContent = target.title;
});
const stacks = [...document.querySelectorAll('.stack')].map((stack) => ({ stack, wasOpen: stack.open }));
document.querySelector('#search')?.addEventListener('input', ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const { stack, wasOpen } of stacks) {
    stack.hidden = !stack.textContent.toLowerCase().includes(wanted);
    stack.open = wanted ? !stack.hidden : wasOpen;
  }
  document.querySelector('#found').textContent = wanted && stacks.filter(({ stack }) => !stack.hidden).length + ' of ' + stacks.length;
});
`;
