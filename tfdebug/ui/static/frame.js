// Goes to a link as Back does. A plain link would load the page anew, and so end the session, and Streamlit's own ways
// change the page and the query in two steps, which leaves one page's query on another's address.
window.follow = (href) => {
    if (window.board?.unsaved.length) return setTimeout(follow, 20, href); // decisions go first
    const target = new URL(`./${href}`, location).href.replace(/[?]$/, "");
    if (target !== location.href) History.prototype.pushState.call(history, {}, "", target);
    dispatchEvent(new PopStateEvent("popstate"));
};

// A run that the visitor has left still writes its page and its query to the history, one at a time, which makes views
// that nobody visited. So after a link or Back the address is pinned, until the visitor does something.
window.pin ??= () => (window.pinned = { retries: 5 });
window.unpin ??= () => (window.pinned = null);
addEventListener("popstate", pin, true);
for (const action of ["pointerdown", "click", "keydown", "input", "change", "drop"]) addEventListener(action, unpin, true);
for (const write of ["pushState", "replaceState"]) {
    history[write] = (state, title, url) => {
        if (!window.pinned?.retries) return History.prototype[write].call(history, state, title, url);
        const pageOf = (address) => new URL(address, location).pathname.replace(/[/]$/, "");
        if (pageOf(url) === pageOf(location)) return;
        // The old page is being drawn, so ask for the right one again.
        const retries = pinned.retries - 1;
        setTimeout(() => {
            dispatchEvent(new PopStateEvent("popstate"));
            window.pinned = { retries };
        });
    };
}

window.linkOf = (event) => event.target.closest(".tfdebug a, [data-testid=stPageLink] a");
// A link that moves while it is pressed, as the page goes on drawing, still gets the click.
window.holdLink ??= (event) => linkOf(event)?.setPointerCapture(event.pointerId);
window.followClick ??= (event) => {
    if (window.board?.takesClick(event)) return event.preventDefault();
    const link = linkOf(event);
    const mark = event.target.__data__?.datum?.link; // a chart's bar or point
    if (mark) return follow(carried ? `${mark}&${carried}` : mark);
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    follow(link.getAttribute("href"));
};
addEventListener("pointerdown", holdLink, true);
addEventListener("click", followClick, true);

// A list shuts when anything around its box scrolls, which happens unasked as a section unfolds or findings arrive.
window.openBoxIn = (area) => area.querySelector("[role=combobox][aria-expanded=true]");
window.keepListOpen ??= (event) => {
    if (!openBoxIn(event.target)) return;
    event.stopImmediatePropagation();
    dispatchEvent(new Event("resize")); // makes the list follow its box
};
window.keepListInView ??= new ResizeObserver(() => openBoxIn(document)?.scrollIntoView({ block: "nearest" }));
keepListInView.observe(document.querySelector("[data-testid=stMainBlockContainer]"));
addEventListener("scroll", keepListOpen, true);
