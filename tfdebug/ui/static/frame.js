// Goes to a link as Back does. A plain link would load the page anew, and so end the session, and Streamlit's own ways
// change the page and the query in two steps, which leaves one page's query on another's address.
window.follow = (href, retries = 2) => {
    const target = new URL(`./${href}`, location).href.replace(/[?]$/, "");
    if (target !== location.href) history.pushState({}, "", target);
    // A stopped run that was just about to rerun, as when a pass ends, still tells the session which page it wants.
    // The link's run then draws the old page, so go again.
    const pageOf = (url) => new URL(url).pathname.replace(/[/]$/, "");
    const until = Date.now() + 10000;
    clearInterval(window.linkWatch);
    window.linkWatch = setInterval(() => {
        if (!retries || Date.now() > until) clearInterval(linkWatch);
        else if (pageOf(location.href) !== pageOf(target)) follow(href, retries - 1);
    }, 100);
    dispatchEvent(new PopStateEvent("popstate"));
};
window.heedBack ??= (event) => event.isTrusted && clearInterval(window.linkWatch);
addEventListener("popstate", heedBack, true);
window.linkOf = (event) => event.target.closest(".tfdebug a, [data-testid=stPageLink] a");
// A link that moves while it is pressed, as the page goes on drawing, still gets the click.
window.holdLink ??= (event) => linkOf(event)?.setPointerCapture(event.pointerId);
window.followClick ??= (event) => {
    const link = linkOf(event);
    const mark = event.target.__data__?.datum?.link; // a chart's bar or point
    if (mark) return follow(mark);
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
