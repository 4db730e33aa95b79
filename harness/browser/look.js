/** @returns {{URL: string, HTML: string, Text: string}} the page as a person sees it now */
() => {
  const texts = [document.body ? document.body.innerText : ""];
  // innerText stops at the edge of a web component.
  const enter = (/** @type {ParentNode} */ root) => {
    for (const {shadowRoot} of root.querySelectorAll("*")) {
      if (!shadowRoot) continue;
      for (const child of shadowRoot.children) {
        if (child instanceof HTMLElement && child.checkVisibility()) texts.push(child.innerText);
      }
      enter(shadowRoot);
    }
  };
  enter(document);
  const html = document.documentElement.outerHTML.replace(/<noscript.*?<\/noscript>/gis, "");
  return {URL: location.href, HTML: html, Text: texts.join("\n")};
}
