
// What ties the page together. Names reach the script only as the text of elements, and leave it only so.

const byId = (id) => document.getElementById(id);

/** Makes `element`, which may be null, the one chosen thing within `parent`. */
function markChosen(parent, element) {
  parent.querySelector(".chosen")?.classList.remove("chosen");
  element?.classList.add("chosen");
}

/** The diagram. It pans by scrolling, so that the keyboard and touch work as they do anywhere. */
class Viewer {
  constructor(onChoose) {
    this.pane = byId("diagram");
    this.folded = this.pane.querySelector("svg");
    this.unfolded = byId("unfolded").content.querySelector("svg");
    this.svg = this.folded;
    this.chosenId = "";
    this.onChoose = onChoose;
    this.resetZoom();
    this.listenToButtons();
    this.listenToPointer();
  }

  get size() {
    return this.svg.viewBox.baseVal;
  }

  setScale(scale) {
    this.scale = scale;
    this.svg.style.width = `${this.size.width * scale}px`;
    this.svg.style.height = `${this.size.height * scale}px`;
  }

  /** As wide as the pane, as far as the text stays readable. */
  resetZoom() {
    this.setScale(Math.min(1.2, Math.max(0.85, (this.pane.clientWidth - 20) / this.size.width)));
  }

  get fittingScale() {
    return Math.min(this.pane.offsetWidth / this.size.width, (this.pane.offsetHeight - 2) / this.size.height);
  }

  /** Keeps the point under (x, y) in its place; by default, the middle of the pane. */
  zoom(factor, x, y) {
    const pane = this.pane.getBoundingClientRect();
    x ??= pane.x + pane.width / 2;
    y ??= pane.y + pane.height / 2;
    const before = this.svg.getBoundingClientRect();
    this.setScale(Math.min(4, Math.max(this.scale * factor, Math.min(this.fittingScale, 0.5))));
    const after = this.svg.getBoundingClientRect();
    const growth = after.width / before.width;
    this.pane.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
  }

  display(svg) {
    this.svg = svg;
    this.pane.replaceChildren(svg);
    byId("unfold").setAttribute("aria-pressed", svg === this.unfolded);
    this.resetZoom();
  }

  /** The node with this id, or the folded stretch that holds the operator. */
  find(id) {
    const [kind, subgraph, index] = id.split("_");
    const holdsIt = (fold) => {
      const [first, last] = fold.id.split("_").slice(2).map(Number);
      return kind === "op" && first <= Number(index) && Number(index) <= last;
    };
    return this.svg.getElementById(id) ?? [...this.svg.querySelectorAll(`[id^="fold_${subgraph}_"]`)].find(holdsIt);
  }

  mark(id) {
    this.chosenId = id;
    const node = id ? this.find(id) : null;
    markChosen(this.svg, node);
    return node;
  }

  centre(id) {
    const node = this.mark(id);
    if (node) {
      const [box, pane] = [node.getBoundingClientRect(), this.pane.getBoundingClientRect()];
      this.pane.scrollBy(box.x - pane.x + (box.width - pane.width) / 2, box.y - pane.y + (box.height - pane.height) / 2);
    }
  }

  /** Brings a node before the reader's eyes, unfolding the diagram if it must. */
  reveal(id) {
    if (!this.svg.getElementById(id) && this.unfolded) {
      this.display(this.unfolded);
    } else if (this.scale < 0.6) {
      this.resetZoom();
    }
    this.pane.scrollIntoView({ block: "nearest" });
    this.centre(id);
  }

  listenToButtons() {
    byId("zoom-in").addEventListener("click", () => this.zoom(1.3));
    byId("zoom-out").addEventListener("click", () => this.zoom(1 / 1.3));
    byId("zoom-fit").addEventListener("click", () => this.setScale(Math.min(4, this.fittingScale)));
    byId("unfold").hidden = !this.unfolded;
    byId("unfold").addEventListener("click", () => {
      this.display(this.svg === this.folded ? this.unfolded : this.folded);
      this.centre(this.chosenId);
    });
  }

  listenToPointer() {
    let dragged = 0;
    this.pane.addEventListener("pointerdown", () => (dragged = 0));
    this.pane.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) {
        dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
        this.pane.scrollBy(-event.movementX, -event.movementY);
      }
    });
    this.pane.addEventListener("click", (event) => {
      const node = event.target.closest(".node");
      if (node && dragged < 5) {
        this.choose(node.id);
      }
    });
    const zoomByWheel = (event) => {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        this.zoom(Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100), event.clientX, event.clientY);
      }
    };
    this.pane.addEventListener("wheel", zoomByWheel, { passive: false });
  }

  /** A click on a folded stretch opens it. */
  choose(id) {
    const [kind, subgraph, first] = id.split("_");
    if (kind === "fold" && this.unfolded) {
      this.reveal(`op_${subgraph}_${first}`);
    } else {
      this.mark(id);
    }
    this.onChoose(this.chosenId);
  }
}

/** Cells with a key sort as numbers, others as text. Empty ones go last either way. */
function makeSortable(table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const collator = new Intl.Collator("en", { numeric: true });
  const isEmpty = (cell) => !cell.dataset.key && !cell.textContent;
  const compare = (a, b) => (a.dataset.key ? a.dataset.key - b.dataset.key : collator.compare(a.textContent, b.textContent));
  for (const heading of table.tHead.rows[0].cells) {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      table.querySelector("[aria-sort]").removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const sorted = [...rows].sort((first, second) => {
        const [a, b] = [first.cells[heading.cellIndex], second.cells[heading.cellIndex]];
        return isEmpty(a) - isEmpty(b) || sign * compare(a, b);
      });
      body.replaceChildren(...sorted);
      table.parentElement.scrollTop = 0;
    });
  }
}

function histogramCaption({ values, grid }, samples, stride) {
  const seen = `Float values on ${samples} of the samples: ${values.range.map(shortNumber).join(" to ")}.`;
  if (!grid) {
    return `${seen} This tensor is not quantized.`;
  }
  const lines = stride === 1 ? "a line for each" : `a line every ${stride}`;
  const span = gridRange(grid).map(shortNumber).join(" to ");
  return `${seen} The shaded grid runs from ${span} in steps of ${shortNumber(grid.scale)}, with ${lines}. Orange is clipped.`;
}

function channelsCaption({ values, grid }, fewestUsefulSteps) {
  const { axis, count, narrow, perBar } = values.channels;
  const bars = perBar > 1 ? `, ${perBar} to a bar` : "";
  const ranges = `The range of each channel along axis ${axis}${bars}.`;
  return grid ? `${ranges} Channels that span fewer than ${fewestUsefulSteps} steps${narrow ? " (orange)" : ""}: ${narrow} of ${count}.` : ranges;
}

/** The chart along the depth, the table, and the charts of the chosen layer. */
class Layers {
  constructor(onChoose) {
    this.data = JSON.parse(byId("data").textContent);
    this.table = byId("layers");
    this.onChoose = onChoose;
    this.all = [...this.table.tBodies[0].rows].map((row, i) => {
      const [number, type, name, , , , own, total] = [...row.cells].map((cell) => cell.textContent);
      const summary = `${type} ${name}\nown ${own || "unknown"}, total ${total || "unknown"}`;
      return { ...this.data.layers[i], row, number, type, name, summary, node: row.dataset.node };
    });
    for (const layer of this.all) {
      layer.row.addEventListener("click", () => this.pick(layer));
      layer.row.addEventListener("keydown", (event) => event.key === "Enter" && this.pick(layer));
    }
    makeSortable(this.table);
    addEventListener("resize", () => this.draw());
  }

  pick(layer) {
    this.show(layer);
    this.onChoose(layer.node);
  }

  /** Shows the layer that loses most: of those that a node became, or of all. */
  showWorst(node) {
    const layers = this.all.filter((layer) => !node || layer.node === node);
    if (layers.length > 0) {
      this.show(layers.reduce((worst, layer) => ((layer.own ?? Infinity) < (worst.own ?? Infinity) ? layer : worst)));
    }
  }

  show(layer) {
    this.chosen = layer;
    markChosen(this.table, layer.row);
    const pane = this.table.parentElement;
    const top = layer.row.offsetTop - pane.scrollTop;
    if (top < this.table.tHead.offsetHeight || top + layer.row.offsetHeight > pane.clientHeight) {
      pane.scrollTop = layer.row.offsetTop - pane.clientHeight / 2;
    }
    this.draw();
  }

  draw() {
    const layer = this.chosen;
    if (!layer) {
      return;
    }
    drawDepth(byId("depth"), this.all, layer, (picked) => this.pick(picked));
    byId("detail-title").textContent = `${layer.type} ${layer.name}`;
    byId("detail-show").hidden = !layer.node;
    byId("histogram-caption").textContent = "The float model gave no values for this tensor.";
    ["histogram", "channels", "channels-caption"].forEach((id) => byId(id).replaceChildren());
    if (layer.values) {
      const stride = drawHistogram(byId("histogram"), layer);
      byId("histogram-caption").textContent = histogramCaption(layer, this.data.samples, stride);
    }
    if (layer.values?.channels.count > 0) {
      drawChannels(byId("channels"), layer, this.data.fewestUsefulSteps);
      byId("channels-caption").textContent = channelsCaption(layer, this.data.fewestUsefulSteps);
    }
  }
}

function start() {
  if (!byId("diagram").firstChild) {
    return;
  }
  const findings = [...document.querySelectorAll('.finding:not([data-node=""])')];
  const layers = new Layers((node) => viewer.centre(node));
  const viewer = new Viewer((node) => {
    const finding = findings.find((article) => article.dataset.node === node);
    markChosen(byId("findings"), finding);
    finding?.scrollIntoView({ block: "nearest" });
    layers.showWorst(node);
  });
  for (const finding of findings) {
    finding.addEventListener("click", () => {
      markChosen(byId("findings"), finding);
      viewer.reveal(finding.dataset.node);
      layers.showWorst(finding.dataset.node);
    });
  }
  byId("detail-show").addEventListener("click", () => viewer.reveal(layers.chosen.node));

  layers.showWorst();
  if (findings.length > 0) {
    markChosen(byId("findings"), findings[0]);
    viewer.centre(findings[0].dataset.node);
    layers.showWorst(findings[0].dataset.node);
  }
}

start();
